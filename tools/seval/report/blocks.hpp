// Reads a file of any size in constant memory.
#pragma once

#include <functional>
#include <string_view>

#include "core/result.hpp"

namespace seval {

// Hands on the rest of the file in blocks of whole lines. A line longer than a block is split, with a short overlap.
Status read_blocks(int descriptor, const std::function<void(std::string_view block)>& take);

}  // namespace seval

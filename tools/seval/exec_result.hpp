// The file that `seval exec --result` writes.
#pragma once

#include "core/messages.hpp"

namespace seval {

std::string result_json(const CommandEvent& command, const std::optional<Refusal>& refusal);

}  // namespace seval

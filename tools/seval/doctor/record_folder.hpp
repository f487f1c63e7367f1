#pragma once

#include <string>

#include "core/result.hpp"

namespace seval {

// Whether the plugin could write this user's records on this host, and where. It leaves nothing behind.
Result<std::string> try_record_folder(const std::string& record_dir, const std::string& home);

}  // namespace seval

// Slurm's host lists, such as "rack[1-2]n[01-04,09],login".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"

namespace seval {

inline constexpr std::size_t max_hosts = 262'144;

// The names in order. Fails for a malformed list, or one of more than max_hosts names.
Result<std::vector<std::string>> expand_hostlist(std::string_view list);

}  // namespace seval

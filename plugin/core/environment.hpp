#pragma once

#include <string_view>

#include "core/result.hpp"

namespace seval {

inline Status check_rule_list(std::string_view) { return {}; }

}  // namespace seval

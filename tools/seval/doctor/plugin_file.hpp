// What a plugin's file says about itself. It is never loaded, so a broken one does no harm.
#pragma once

#include <string_view>

#include "core/result.hpp"

namespace seval {

// The Slurm release that the plugin was built for, as 2411 for 24.11.
Result<int> plugin_release(std::string_view shared_object);

}  // namespace seval

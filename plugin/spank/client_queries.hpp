// What sbatch, salloc and srun ask the controller, for the few requests that depend on it.
#pragma once

#include <string_view>

#include "core/units.hpp"

namespace seval {

// `partitions` is the value of --partition; empty for the default one.

// The most CPUs in one core of any of their nodes.
Result<Count> threads_per_core_in(std::string_view partitions);

// The longest time limit that they give a job which names none; 0 for no limit.
Result<Seconds> default_time_limit_in(std::string_view partitions);

// The distinct hosts in a list such as node[1-4]; nothing if there are none. It asks nobody.
std::optional<Count> count_hosts(const std::string& list);

}  // namespace seval

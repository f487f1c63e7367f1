// On cgroup v2, Slurm keeps a step or a task to its GPUs with a BPF filter on its cgroup.
#pragma once

#include "node/cgroup.hpp"

namespace seval {

// Puts the filters that bind `from` on `to` as well, so that a process gains no device by the move.
Status copy_device_filters(const Cgroup& from, const Cgroup& to);

}  // namespace seval

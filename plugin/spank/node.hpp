// The hooks in slurmstepd. None can fail: a job is refused only in its task's own process, which drains no node.
#pragma once

#include "core/settings.hpp"
#include "spank/slurm.hpp"

namespace seval {

void node_step_starts(spank_t spank, const Result<Settings>& settings);
void node_task_forked(spank_t spank);
void node_task_starts(spank_t spank);  // in the task's process, as the user
void node_task_ended(spank_t spank);
void node_step_ends();

}  // namespace seval

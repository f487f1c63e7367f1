// After a step's last task: completes its record and says why it ended. These block, each for a bounded time.
#pragma once

#include "core/settings.hpp"
#include "node/watcher.hpp"

namespace seval {

// Returns the text for sacct, if this step concludes the job and there is one.
std::string report_ending(const StepSetup& setup, const Settings& settings, Watcher& watcher, StepSummary summary);

// Leaves the field alone if it holds another tool's text. Slurm's commands run in `cgroup`.
void store_in_sacct(const Settings& settings, Count job, const std::string& text, const std::string& cgroup);

}  // namespace seval

// Where a job's own output went.
#pragma once

#include "seval/report/slurm.hpp"

namespace seval {

// Fills in sbatch's %j, %A, %a, %x and the like.
std::string expand_log_pattern(std::string_view pattern, const JobKey& key, const SlurmJob& job);

// The regular files that hold the attempt's output: not one that was last written before it began, and not one that
// another job may have written since it ended.
std::vector<std::string> own_logs(const JobKey& key, const SlurmJob& job, const Record& record, Milliseconds started,
                                  std::optional<Milliseconds> ended);

}  // namespace seval

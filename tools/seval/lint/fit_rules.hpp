// Whether any partition of a site can run a job.
#pragma once

#include "core/request.hpp"
#include "seval/readers/site.hpp"

namespace seval {

struct SizedJob {
  const SlurmOptions& options;
  Request request;  // with what the plugin reserves
  Place pool;       // the cause of a size that no option of Slurm's gives
};

void check_fit(const SizedJob& job, const Site& site, Findings& findings);

}  // namespace seval

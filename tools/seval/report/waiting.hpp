#pragma once

#include <span>

#include "seval/report/job_ids.hpp"

namespace seval {

// Returns once the controller has finished with every one of these jobs that it knows. Waits out a controller that is
// down, and shows progress if standard error is a terminal.
void wait_for_jobs(std::span<const JobSelector> selectors);

}  // namespace seval

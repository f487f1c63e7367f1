// The Slurm job that runs one test of a suite.
#pragma once

#include <span>

#include "seval/readers/suite.hpp"

namespace seval {

// sbatch's options: ours, then the `slurm:` block's, then `typed`. The last use of an option counts.
std::vector<PlacedWord> suite_job_options(const SuiteTest& test, std::span<const PlacedWord> typed);

// `folder` is the test's working directory, and `seval` the path of the tool.
std::string suite_job_script(const SuiteTest& test, const std::string& folder, const std::string& seval);

}  // namespace seval

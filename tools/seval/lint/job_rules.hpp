// The rules for one job, whether a script, an evaluator file or a suite's test asks for it.
#pragma once

#include "seval/readers/evaluator.hpp"
#include "seval/readers/site.hpp"

namespace seval {

// Runs the plugin's resolver on the job, and checks that the result fits the site. `evaluator` and `site` may be null.
void check_job(const SlurmOptions& options, const Evaluator* evaluator, const Site* site, Findings& findings);

// For a component of a heterogeneous job.
void refuse_pool_options(const SlurmOptions& options, Findings& findings);

// Reports the --eval-* values that the plugin refuses, and is empty after any. Skips a value with a shell variable.
std::optional<Options> read_eval_options(const SlurmOptions& options, Findings& findings);

// Whether the option is one of those that size evaluator jobs.
bool sizes_the_pool(const SlurmOption& option);

bool has_other_plugins(const Site* site);

}  // namespace seval

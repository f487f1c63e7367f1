// On the node: what a step was promised at submit time, checked again, since root trusts nothing from the job.
#pragma once

#include <string>
#include <vector>

#include "core/plan.hpp"
#include "core/settings.hpp"
#include "spank/slurm.hpp"

namespace seval {

struct Admission {
  std::optional<Error> refusal{};  // the step must not run; the rest is filled in as far as it is known
  Plan plan{};                     // every role's memory is known, if the plan has resources
  bool has_options = false;        // the job or this step has --eval-* options
  bool leads = false;              // the job ends with this step: batch, interactive or a lone srun
  bool limited = false;            // an evaluator job: `memory` is its role's, or what was typed on the srun
  std::optional<Role> role{};      // --eval-role
  Bytes memory = 0;                // of the step on this node; 0 for no limit
  Bytes job_memory = 0;
  Count cores = 0;              // the role's; 0 unless `limited`
  Seconds step_time_limit = 0;  // srun --time, inside a job
  Seconds job_started = 0;      // the same for every step of an attempt, as far as the job's environment carries it
  Count attempt = 0;
  std::vector<std::string> notes{};  // for the job's output, with no "seval:" in front
};

// Call in `init`, where options must be registered.
void register_node_options(spank_t spank);

// Call in `init_post_opt`. It makes no controller call, and sets the variables that the step's tasks and the sruns
// among them need.
Admission admit(spank_t spank, const Result<Settings>& settings);

}  // namespace seval

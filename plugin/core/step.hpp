// What one srun inside a job asks Slurm for, so that it is one evaluator job.
#pragma once

#include "core/plan.hpp"

namespace seval {

// An empty value is left to the user or to Slurm.
struct StepShape {
  std::optional<Bytes> memory{};
  std::optional<Count> nodes{};
  std::optional<Count> tasks{};
  std::optional<Count> cpus_per_task{};
  std::optional<Count> gpus{};  // on each node
};

// `typed` holds only the options on the srun's own command line. The plan's memory must be known.
Result<StepShape> shape_step(const Plan& plan, Role role, const Request& typed, Count job_nodes);

}  // namespace seval

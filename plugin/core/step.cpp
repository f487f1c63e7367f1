#include "core/step.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace seval {

Result<StepShape> shape_step(const Plan& plan, Role role, const Request& typed, Count job_nodes) {
  const Share& share = plan.roles[role];
  StepShape shape;
  if (!typed.names_memory()) shape.memory = round_up(share.memory, mebibyte);
  if (plan.has_layout) return shape;

  // Given -c and no task count, Slurm would start as many tasks as fit. The node count is always set with it: srun has
  // done its checks by now, and a step that may have more nodes than tasks crashes the controller of 22.05.
  if (!typed.tasks && !typed.tasks_per_node && !typed.tasks_per_gpu)
    shape.nodes = shape.tasks = typed.nodes.value_or(1);
  if (!typed.cpus_per_task && !typed.cpus_per_gpu && !typed.whole) {
    Request spread = typed;
    spread.nodes = typed.nodes.value_or(job_nodes);
    shape.cpus_per_task = std::max(share.cores / std::max(tasks_on_a_node(spread), 1U), 1U);
  }

  // By itself a step takes all of the job's generic resources, which is right for one at a time on one node.
  if (plan.gpus == 0 || typed.names_gres || (share.jobs == 1 && job_nodes == 1)) return shape;
  if (plan.gpus % share.jobs != 0) {
    return fail("the job's {} GPUs do not divide among {} evaluator jobs; give this srun --gres=gpu:N or --gres=none",
                plan.gpus, share.jobs);
  }
  shape.gpus = plan.gpus / share.jobs;
  return shape;
}

}  // namespace seval

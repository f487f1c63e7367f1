#include "core/step.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace seval {

Result<StepShape> shape_step(const Plan& plan, Role role, const Request& typed, Count job_nodes) {
  const Share& share = plan.roles[role];
  StepShape shape;
  if (!typed.names_memory()) shape.memory = round_up(share.memory, mebibyte);
  if (plan.has_layout) return shape;

  // Given -c and no task count, Slurm would start as many tasks as fit.
  const bool names_tasks = typed.tasks || typed.tasks_per_node || typed.tasks_per_gpu;
  if (!names_tasks) shape.tasks = typed.nodes.value_or(1);
  if (!typed.nodes && !names_tasks) shape.nodes = 1;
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

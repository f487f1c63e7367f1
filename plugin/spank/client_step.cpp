#include <cstdlib>

#include "core/step.hpp"
#include "node/system.hpp"
#include "spank/client_options.hpp"
#include "spank/client_queries.hpp"
#include "spank/client_request.hpp"

namespace seval {
namespace {

void reset_inherited(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (!slurm_option_was_typed(name)) reset_slurm_option(name);
  }
}

// From 23.11, Slurm keeps a second copy of the CPUs and GPUs for each task in this option.
void drop_task_resources(bool (*unwanted)(std::string_view)) {
  const std::string all = slurm_option("tres-per-task").value_or("");
  auto kept = split(all, ',');
  if (std::erase_if(kept, unwanted) == 0) return;
  reset_slurm_option("tres-per-task");
  unsetenv("SLURM_TRES_PER_TASK");
  if (!kept.empty()) set_slurm_option("tres-per-task", join(kept, ","));
}

void apply_shape(const StepShape& shape) {
  if (shape.memory) {
    reset_inherited({"mem-per-cpu", "mem-per-gpu"});
    set_slurm_option("mem", format("{}M", *shape.memory / mebibyte));
  }
  if (shape.nodes) set_slurm_option("nodes", std::to_string(*shape.nodes));
  if (shape.tasks) {
    reset_inherited({"ntasks-per-node"});
    set_slurm_option("ntasks", std::to_string(*shape.tasks));
  }
  if (shape.cpus_per_task) set_slurm_option("cpus-per-task", std::to_string(*shape.cpus_per_task));
  if (shape.gpus) {
    reset_inherited({"gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"});
    drop_task_resources([](std::string_view entry) { return count_gpus(entry) > 0; });
    set_slurm_option("gres", format("gpu:{}", *shape.gpus));
  }
}

// The request of the job around this srun, as its variables show it.
Request enclosing_request() {
  Request job;
  for (const auto& [option, name] : {std::pair{"nodes", "SLURM_JOB_NUM_NODES"},
                                     {"ntasks", "SLURM_NTASKS"},
                                     {"ntasks-per-node", "SLURM_NTASKS_PER_NODE"},
                                     {"cpus-per-task", "SLURM_CPUS_PER_TASK"},
                                     {"gpus-per-node", "SLURM_GPUS_ON_NODE"}}) {
    if (const auto value = variable(name); !value.empty()) (void)apply_slurm_option(job, option, value);
  }
  return job;
}

bool file_or_list_places_tasks() {
  return slurm_option("multi-prog") || slurm_option("nodefile") || !variable("SLURM_HOSTFILE").empty() ||
         slurm_option("distribution").value_or("").starts_with("arbitrary");
}

// Slurm's own refusal would not say what to do. The variable is only a hint: in a step it is the step's.
void refuse_if_larger_than_job(Bytes memory, Count job_id) {
  if (memory <= parse_size(variable("SLURM_MEM_PER_NODE")).value_or(largest_size)) return;
  if (const Bytes of_job = memory_of_job(job_id).value_or(largest_size); memory > of_job) {
    refuse_request(fail("this step needs {}, but its job has only {}; submit the job with a larger --mem",
                        format_size(memory), format_size(of_job)));
  }
}

void shape_evaluator_job(Plan& plan, Count job_id, Count job_nodes, StepTicket& ticket) {
  if (lacks_memory(plan)) or_refuse(share_out_memory(plan, or_refuse(memory_of_job(job_id)), "the job"));
  Request typed = read_request(Source::command_line);
  if (!plan.has_layout && !typed.cpus_per_task) {
    // The job's CPUs for a task are the whole pool's.
    reset_inherited({"cpus-per-task", "cpus-per-gpu"});
    drop_task_resources(is_cpu_resource);
  }
  if (file_or_list_places_tasks()) plan.has_layout = true;
  if (!typed.nodes && !typed.tasks && !typed.tasks_per_node)
    typed.nodes = count_hosts(slurm_option("nodelist").value_or(""));
  const StepShape shape = or_refuse(shape_step(plan, ticket.role.value_or(Role::shared), typed, job_nodes));
  refuse_if_larger_than_job(shape.memory.value_or(0), job_id);
  apply_shape(shape);
  ticket.own_memory = typed.names_memory();
  ticket.memory = typed.memory.value_or(0);
  ticket.cores = typed.cpus_per_task.value_or(0);
}

}  // namespace

Plan launch_step(spank_t spank, const Options& options, const Config& config, std::string_view job_id) {
  const Count stamped = decode<Stamp>(variable(stamp_variable)).value_or({}).job;
  const bool for_another_job =
      job_id != variable("SLURM_JOB_ID") || (stamped != 0 && to_integer<Count>(job_id) != stamped);
  if (for_another_job) forget_enclosing_job();
  const Request job = enclosing_request();
  Plan plan = or_refuse(amend_plan(or_refuse(read_plan(variable(plan_variable))), options, config, job));
  StepTicket ticket{.helper = slurm_option("interactive") || slurm_option("external-launcher"),
                    .role = options.role,
                    .time_limit = parse_slurm_time(slurm_option("time").value_or("")).value_or(0)};
  if (plan.has_resources && !ticket.helper) {
    shape_evaluator_job(plan, to_integer<Count>(job_id).value_or(0), job.nodes.value_or(1), ticket);
  }
  send_plan(spank, plan);
  send_with_job(spank, step_variable, encode(ticket));
  return plan;
}

}  // namespace seval

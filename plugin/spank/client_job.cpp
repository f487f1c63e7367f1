#include <cstdlib>

#include "node/system.hpp"
#include "spank/client_options.hpp"
#include "spank/client_queries.hpp"
#include "spank/client_request.hpp"

namespace seval {
namespace {

void reserve(const Resolution& resolution) {
  if (!can_change_slurm_options()) {
    if (resolution.reserve_memory) {
      say(format("this Slurm does not let plugins reserve, so the job needs --mem={}M and --cpus-per-task={} or more",
                 resolution.needed_memory / mebibyte, resolution.needed_cpus));
    }
    return;
  }
  if (resolution.reserve_memory) set_slurm_option("mem", format("{}M", *resolution.reserve_memory / mebibyte));
  if (!resolution.reserve_cpus) return;
  // Slurm has already derived these from --cpus-per-task.
  const std::string cpus = std::to_string(*resolution.reserve_cpus);
  set_slurm_option("cpus-per-task", cpus);
  if (parse_count(slurm_option("mincpus").value_or("")).value_or(0) < *resolution.reserve_cpus) {
    set_slurm_option("mincpus", cpus);
  }
  setenv("SLURM_CPUS_PER_TASK", cpus.c_str(), 1);
}

// Given -c and no task count, srun would start as many tasks as fit.
void start_one_task_a_node(const Request& request) {
  if (!request.tasks && tasks_on_a_node(request) == 1 && !request.tasks_per_node && !request.tasks_per_gpu) {
    set_slurm_option("ntasks-per-node", "1");
  }
}

}  // namespace

Plan submit_job(spank_t spank, const Options& options, const Config& config) {
  Request request = read_request(Source::anywhere);
  request.lone_step = spank_context() == S_CTX_LOCAL;
  const std::string partitions = slurm_option("partition").value_or("");
  // With --clusters, the controller at hand may not be the one that runs the job.
  const bool is_local = can_change_slurm_options() && !slurm_option("clusters");
  if (options.teardown && is_local && !slurm_option("time")) {
    request.time_limit = or_refuse(default_time_limit_in(partitions));
  }
  auto resolution = resolve(options, config, request);
  if (is_local && options.has_resources() && (!resolution || most_jobs(resolution->plan) > 1)) {
    request.threads_per_core = or_refuse(threads_per_core_in(partitions));
    resolution = resolve(options, config, request);
  }
  if (!resolution) refuse_request(resolution.error());

  forget_enclosing_job();
  reserve(*resolution);
  for (const auto& note : resolution->notes) say(note);
  if (resolution->plan.has_resources) unsetenv("SLURM_GPUS_ON_NODE");  // the node must not see an enclosing job's
  send_plan(spank, resolution->plan);
  send_with_job(spank, stamp_variable, encode(Stamp{.started = wall_clock() / 1000}));
  if (request.lone_step) {
    if (resolution->reserve_cpus) start_one_task_a_node(request);
    send_with_job(spank, step_variable, encode(StepTicket{.lone = true, .role = options.role}));
  }
  return resolution->plan;
}

}  // namespace seval

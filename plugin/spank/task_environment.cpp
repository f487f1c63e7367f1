#include "spank/task_environment.hpp"

#include <algorithm>

#include "node/environment.hpp"

namespace seval {
namespace {

bool runs_mpi_launcher(spank_t spank) {
  constexpr auto launchers =
      std::to_array<std::string_view>({"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy"});
  return std::find(launchers.begin(), launchers.end(), program_of_step(spank)) != launchers.end();
}

Context context_of_step(spank_t spank) {
  const std::string step = step_name(spank);
  if (step == "batch") return Context::batch;
  if (step == "interactive") return Context::interactive;
  return runs_mpi_launcher(spank) ? Context::launcher : Context::task;
}

}  // namespace

bool step_lacks_end_time(spank_t spank, const Settings& settings, const Plan& plan) {
  return !slurm_sets_end_time && lacks_end_time(job_variables(spank), join_rule_lists(settings.env, plan.env),
                                                job_item<std::uint32_t>(spank, S_JOB_ID));
}

void apply_task_environment(spank_t spank, const Settings& settings, const Admission& admission,
                            std::optional<Seconds> end_time) {
  const Plan& plan = admission.plan;
  const auto variables = job_variables(spank);
  Facts facts{.situation = {.context = context_of_step(spank),
                            .job = job_item<std::uint32_t>(spank, S_JOB_ID),
                            .cpus = job_item<std::uint16_t>(spank, S_JOB_NCPUS),
                            .memory = admission.memory,
                            .rules = join_rule_lists(settings.env, plan.env),
                            .memory_per_worker = plan.memory_per_worker},
              .host = inspect_host(),
              .node = std::string(variables.text("SLURMD_NODENAME")),
              .asked_end_time = end_time.has_value()};
  if (end_time > 0) facts.end_time = end_time;

  auto& own = facts.situation;
  if (own.context == Context::task) {
    own.step = job_item<std::uint32_t>(spank, S_JOB_STEPID);
    own.local_tasks = std::max<Count>(job_item<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT), 1);
    // Slurm reports 1 where no -c was given, and the tasks then share all of the step's CPUs.
    const Count asked = job_item<std::uint32_t>(spank, S_STEP_CPUS_PER_TASK);
    own.cpus = asked > 1 ? asked : std::max<Count>(own.cpus / own.local_tasks, 1);
    if (admission.cores > 0) own.cpus = std::min(own.cpus, admission.cores);
    own.memory /= own.local_tasks;
  } else {
    own.gpus = count_visible_gpus(variables, to_integer<Count>(variables.text("SLURM_GPUS_ON_NODE")).value_or(0));
  }

  for (const auto& [name, value] : patch_for_process(variables, facts)) {
    if (value) {
      spank_setenv(spank, name.c_str(), value->c_str(), 1);
    } else {
      spank_unsetenv(spank, name.c_str());
    }
  }
}

}  // namespace seval

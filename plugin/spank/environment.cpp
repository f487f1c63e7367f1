#include "spank/environment.hpp"

#include <pthread.h>
#include <slurm/slurm_version.h>

#include <algorithm>

#include "core/text.hpp"
#include "node/environment.hpp"
#include "node/system.hpp"

namespace seval {
namespace {

constexpr bool slurm_sets_end_time = SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) >= 23;

// What a client keeps between its hooks.
struct ClientEnvironment {
  Patch parent_values{};  // of the variables that `nested` changed
  Situation situation{};
  bool shell_is_pending = false;
};

ClientEnvironment& client_environment() {
  static ClientEnvironment kept;
  return kept;
}

Count own_job() { return to_integer<Count>(variable("SLURM_JOB_ID")).value_or(0); }

bool must_ask_end_time(const Variables& variables, std::string_view rules, Count job) {
  return !slurm_sets_end_time && lacks_end_time(variables, rules, job);
}

void ask_end_time_once(Count job) {
  if (!must_ask_end_time(own_variables(), client_environment().situation.rules, job)) return;
  const auto answer = ask_controller(job);
  const auto end_time = answer && answer->time_limit > 0 ? std::optional(answer->ends) : std::nullopt;
  patch_own_variables(patch_for_end_time(own_variables(), job, end_time));
}

// salloc has no hook between writing the job's variables and starting the shell, so this runs as it forks.
void prepare_salloc_shell() noexcept try {
  auto& kept = client_environment();
  const Count job = own_job();
  if (job == kept.situation.job || !std::exchange(kept.shell_is_pending, false)) return;
  ask_end_time_once(job);
  Facts facts{.situation = kept.situation, .node = host_name()};
  facts.situation.context = Context::salloc;
  facts.situation.job = job;
  facts.situation.gpus = count_visible_gpus(own_variables(), kept.situation.gpus);
  patch_own_variables(patch_for_process(own_variables(), facts));
} catch (const std::exception& error) {
  slurm_error("seval: the environment rules were not applied: %s", error.what());
}

// The option that turns `nested` off is read only after the rule has had to act.
void restore_parent_values() {
  for (const auto& parent : client_environment().parent_values) {
    if (!parent.value || !own_variables().find(parent.name)) patch_own_variables({parent});
  }
}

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

Variables step_variables(spank_t spank) { return Variables(job_item<char**>(spank, S_JOB_ENV)); }

}  // namespace

void prepare_client_environment(Client client, const Settings& /*settings*/) {
  if (client == Client::srun) return patch_own_variables(patch_for_srun(own_variables()));
  patch_own_variables(patch_to_leave_job(own_variables()));
  const auto parent = own_variables();
  const auto patch = patch_for_submission(parent);
  for (const auto& change : patch) {
    client_environment().parent_values.push_back({change.name, std::optional<std::string>(parent.find(change.name))});
  }
  patch_own_variables(patch);
}

void finish_client_environment(Client client, const Settings& settings, const Plan& plan) {
  auto& kept = client_environment();
  kept.situation = {.job = own_job(),
                    .gpus = plan.gpus,
                    .rules = join_rule_lists(settings.env, plan.env),
                    .memory_per_worker = plan.memory_per_worker};
  if (!rule_is_on(kept.situation.rules, "nested")) restore_parent_values();
  if (client == Client::salloc && !std::exchange(kept.shell_is_pending, true)) {
    pthread_atfork(prepare_salloc_shell, nullptr, nullptr);
  }
}

void share_end_time(spank_t spank) { ask_end_time_once(job_item<std::uint32_t>(spank, S_JOB_ID)); }

bool wants_end_time(spank_t spank, const Settings& settings, const Plan& plan) {
  return !slurm_sets_end_time && step_name(spank) != "extern" &&
         lacks_end_time(step_variables(spank), join_rule_lists(settings.env, plan.env),
                        job_item<std::uint32_t>(spank, S_JOB_ID));
}

void apply_task_environment(spank_t spank, const Settings& settings, const Plan& plan, Bytes step_memory,
                            Count role_cores, std::optional<Seconds> end_time) {
  const auto variables = step_variables(spank);
  Facts facts{.situation = {.context = context_of_step(spank),
                            .job = job_item<std::uint32_t>(spank, S_JOB_ID),
                            .cpus = job_item<std::uint16_t>(spank, S_JOB_NCPUS),
                            .memory = step_memory,
                            .rules = join_rule_lists(settings.env, plan.env),
                            .memory_per_worker = plan.memory_per_worker},
              .host = inspect_host(),
              .node = std::string(variables.text("SLURMD_NODENAME")),
              .asked_end_time = wants_end_time(spank, settings, plan)};
  if (facts.asked_end_time) facts.end_time = end_time;

  auto& own = facts.situation;
  if (own.context == Context::task) {
    own.step = job_item<std::uint32_t>(spank, S_JOB_STEPID);
    own.local_tasks = std::max<Count>(job_item<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT), 1);
    // Slurm reports 1 where no -c was given, and the tasks then share all of the step's CPUs.
    const Count asked = job_item<std::uint32_t>(spank, S_STEP_CPUS_PER_TASK);
    own.cpus = asked > 1 ? asked : std::max<Count>(own.cpus / own.local_tasks, 1);
    if (role_cores > 0) own.cpus = std::min(own.cpus, role_cores);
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

#include "spank/client_environment.hpp"

#include <pthread.h>

#include "core/text.hpp"
#include "node/environment.hpp"
#include "node/system.hpp"

namespace seval {
namespace {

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

// salloc has no hook between writing the job's variables and starting the shell, so this runs as it forks.
void prepare_salloc_shell() noexcept try {
  auto& kept = client_environment();
  const Count job = own_job();
  if (job == kept.situation.job || !std::exchange(kept.shell_is_pending, false)) return;
  if (client_lacks_end_time(job)) share_end_time(job, ask_controller(job));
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

}  // namespace

void prepare_client_environment(Client client) {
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

bool client_lacks_end_time(Count job) {
  return !slurm_sets_end_time && lacks_end_time(own_variables(), client_environment().situation.rules, job);
}

void share_end_time(Count job, const Result<ControllerEvent>& answer) {
  const auto end_time = answer && answer->time_limit > 0 ? std::optional(answer->ends) : std::nullopt;
  patch_own_variables(patch_for_end_time(own_variables(), job, end_time));
}

}  // namespace seval

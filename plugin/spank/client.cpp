#include "spank/client.hpp"

#include <cerrno>
#include <cstdlib>

#include "core/messages.hpp"
#include "node/environment.hpp"
#include "node/process.hpp"
#include "node/system.hpp"
#include "spank/client_environment.hpp"
#include "spank/client_options.hpp"
#include "spank/client_request.hpp"

namespace seval {
namespace {

Options& typed_options() {
  static Options options;
  return options;
}

bool runs_in(std::string_view command) {
  return std::string_view(program_invocation_short_name).find(command) != std::string_view::npos;
}

Client this_client() {
  if (spank_context() == S_CTX_LOCAL) return Client::srun;
  return runs_in("salloc") ? Client::salloc : Client::sbatch;
}

int take_typed_option(int index, const char* value, int /*remote*/) {
  const char* name = option_table()[static_cast<std::size_t>(index)].name;
  // scrontab builds its jobs' environment from nothing, so an option would be lost without a word.
  const Status applied = runs_in("scrontab")
                             ? fail(
                                   "scrontab cannot pass --{} on or reserve for it; give #SCRON a --mem that is large "
                                   "enough and put the option on an srun, or have the entry run sbatch",
                                   name)
                             : apply_option(typed_options(), name, value != nullptr ? value : "");
  if (!applied) say(applied.error().message);
  return applied ? 0 : -1;
}

// Slurm would replay the job's options into this command as if they were typed. The plan already holds them.
void forget_inherited_options() {
  for (const auto& name : option_variables(own_variables())) unsetenv(name.c_str());
}

Result<Config> load_config(const Options& options, const Settings& settings) {
  if (!options.config) return Config{};
  const std::string tool = tool_path(settings);
  const auto run = run_program({.command = {tool, "plan", "--emit-config", "--", *options.config}});
  if (!run) return fail("--eval-config: {}", run.error().message);
  if (run->status == 0) return decode<Config>(run->output);
  std::string_view reason = trim(run->errors);
  if (reason.starts_with("seval: ")) reason.remove_prefix(7);
  return fail("--eval-config: {}", reason.empty() ? format("{} ended with status {}", tool, run->status) : reason);
}

// Slurm calls init_post_opt once for each component of a heterogeneous job or step.
void refuse_heterogeneous(const Options& options, bool is_step) {
  static int components = 0;
  const bool in_heterogeneous_job = is_step && !variable("SLURM_HET_SIZE").empty();
  if (++components == 1 && !in_heterogeneous_job) return;
  if (options.has_resources()) {
    refuse_request(
        fail("--eval-* resource options do not work in heterogeneous jobs; size each component with --mem and -c"));
  }
  if (is_step && or_refuse(read_plan(variable(plan_variable))).has_resources) {
    refuse_request(
        fail("each srun of this job is one evaluator job, so it cannot be heterogeneous; use one srun for each part"));
  }
}

}  // namespace

void client_init(spank_t spank) {
  prepare_client_environment(this_client());
  forget_inherited_options();
  register_options(spank, take_typed_option);
}

void client_options_read(spank_t spank, const Result<Settings>& settings) {
  const Options& options = typed_options();
  if (!settings && options.any_given) refuse_request(fail("plugstack.conf: {}", settings.error().message));
  const std::string job_id = slurm_option("jobid").value_or(std::string(variable("SLURM_JOB_ID")));
  const bool is_step = spank_context() == S_CTX_LOCAL && !job_id.empty();
  refuse_heterogeneous(options, is_step);
  const Config config = or_refuse(load_config(options, settings.value_or({})));
  const Plan plan = is_step ? launch_step(spank, options, config, job_id) : submit_job(spank, options, config);
  finish_client_environment(this_client(), settings.value_or({}), plan);
}

// One controller call here spares each node its own.
void client_step_created(spank_t spank) {
  unsetenv(limit_variable);
  const auto job = job_item<Count>(spank, S_JOB_ID);
  const bool wants_end_time = client_lacks_end_time(job);
  const bool has_reserve = read_plan(variable(plan_variable)).value_or({}).teardown > 0;
  if (!wants_end_time && !has_reserve) return;
  const auto answer = ask_controller(job);
  if (wants_end_time) share_end_time(job, answer);
  if (!has_reserve || !answer) return;
  LimitNotice notice = LimitNotice::of(*answer);
  notice.wrapped_as = variable(wrapped_variable);
  setenv(limit_variable, encode(notice).c_str(), 1);
}

}  // namespace seval

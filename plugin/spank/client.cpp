#include "spank/client.hpp"

#include <cerrno>
#include <cstdlib>

#include "core/step.hpp"
#include "node/process.hpp"
#include "node/system.hpp"
#include "spank/admission_ticket.hpp"
#include "spank/client_options.hpp"
#include "spank/client_queries.hpp"
#include "spank/environment.hpp"

namespace seval {
namespace {

Options& typed_options() {
  static Options options;
  return options;
}

// Under `optional`, Slurm ignores a hook's return code.
[[noreturn]] void refuse_request(const Error& error) {
  say(error.message);
  std::exit(1);
}

template <class T>
T or_refuse(Result<T> result) {
  if (!result) refuse_request(result.error());
  return std::move(*result);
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
  std::vector<std::string> inherited;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (setting.substr(setting.starts_with(travelling_prefix) ? travelling_prefix.size() : 0)
            .starts_with(option_prefix)) {
      inherited.emplace_back(setting.substr(0, setting.find('=')));
    }
  }
  for (const auto& name : inherited) unsetenv(name.c_str());
}

void forget_enclosing_job() {
  for (const char* name : {plan_variable, stamp_variable, step_variable}) unsetenv(name);
  for (const char* name : task_variables) unsetenv(name);
}

void send_with_job(spank_t spank, const char* name, const std::string& value) {
  if (spank_context() == S_CTX_LOCAL) {
    setenv(name, value.c_str(), 1);
  } else {
    spank_job_control_setenv(spank, name + travelling_prefix.size(), value.c_str(), 1);  // it adds the prefix
  }
}

void send_plan(spank_t spank, const Plan& plan) {
  if (plan.has_options || plan.warning_signal != 0) send_with_job(spank, plan_variable, encode(plan));
}

Result<Config> load_config(const Options& options, const Settings& settings) {
  if (!options.config) return Config{};
  const std::string tool = settings.seval.empty() ? SEVAL_TOOL : settings.seval;
  const auto run = run_program({.command = {tool, "plan", "--emit-config", "--", *options.config}});
  if (!run) return fail("--eval-config: {}", run.error().message);
  if (run->status == 0) return decode<Config>(run->output);
  std::string_view reason = trim(run->errors);
  if (reason.starts_with("seval: ")) reason.remove_prefix(7);
  return fail("--eval-config: {}", reason.empty() ? format("{} ended with status {}", tool, run->status) : reason);
}

enum class Source { anywhere, command_line };

// A value that we cannot read is one that Slurm took, such as --threads-per-core=*, and that sets no number.
Request read_request(Source source) {
  Request request;
  for (const auto name : request_option_names()) {
    auto value = slurm_option(name.data());
    if (!value || (source == Source::command_line && !slurm_option_was_typed(name.data()))) continue;
    if (value->ends_with('?')) value->pop_back();  // Slurm writes no memory as "0?"
    (void)apply_slurm_option(request, name, *value);
  }
  return request;
}

void reserve(const Resolution& resolution) {
  if (!can_change_slurm_options()) {
    if (resolution.reserve_memory)
      say(format("this Slurm does not let plugins reserve, so the job needs --mem={}M and --cpus-per-task={} or more",
                 resolution.needed_memory / mebibyte, resolution.needed_cpus));
    return;
  }
  if (resolution.reserve_memory) set_slurm_option("mem", format("{}M", *resolution.reserve_memory / mebibyte));
  if (!resolution.reserve_cpus) return;
  // Slurm has already derived these from --cpus-per-task.
  const std::string cpus = std::to_string(*resolution.reserve_cpus);
  set_slurm_option("cpus-per-task", cpus);
  if (parse_count(slurm_option("mincpus").value_or("")).value_or(0) < *resolution.reserve_cpus)
    set_slurm_option("mincpus", cpus);
  setenv("SLURM_CPUS_PER_TASK", cpus.c_str(), 1);
}

// Given -c and no task count, srun would start as many tasks as fit.
void start_one_task_a_node(const Request& request) {
  if (!request.tasks && tasks_on_a_node(request) == 1 && !request.tasks_per_node && !request.tasks_per_gpu) {
    set_slurm_option("ntasks-per-node", "1");
  }
}

Plan submit_job(spank_t spank, const Options& options, const Config& config) {
  Request request = read_request(Source::anywhere);
  request.lone_step = spank_context() == S_CTX_LOCAL;
  const std::string partitions = slurm_option("partition").value_or("");
  // With --clusters, the controller at hand may not be the one that runs the job.
  const bool is_local = can_change_slurm_options() && !slurm_option("clusters");
  if (options.teardown && is_local && !slurm_option("time"))
    request.time_limit = or_refuse(default_time_limit_in(partitions));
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
  if (shape.cpus_per_task) {
    reset_inherited({"cpus-per-task", "cpus-per-gpu"});
    drop_task_resources(is_cpu_resource);
    set_slurm_option("cpus-per-task", std::to_string(*shape.cpus_per_task));
  }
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

void shape_evaluator_job(Plan& plan, Count job_id, Count job_nodes, StepTicket& ticket) {
  if (lacks_memory(plan)) or_refuse(share_out_memory(plan, or_refuse(memory_of_job(job_id)), "the job"));
  Request typed = read_request(Source::command_line);
  if (const auto hosts = count_hosts(slurm_option("nodelist").value_or(""));
      hosts && !typed.nodes && !plan.has_layout) {
    typed.nodes = std::min(*hosts, typed.tasks.value_or(*hosts));
    set_slurm_option("nodes", std::to_string(*typed.nodes));  // in place of the job's count
  }
  apply_shape(or_refuse(shape_step(plan, ticket.role.value_or(Role::shared), typed, job_nodes)));
  ticket.own_memory = typed.names_memory();
  ticket.memory = typed.memory.value_or(0);
  ticket.cores = typed.cpus_per_task.value_or(0);
}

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

void client_init(spank_t spank, const Result<Settings>& settings) {
  prepare_client_environment(this_client(), settings.value_or({}));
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

}  // namespace seval

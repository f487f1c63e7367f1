#include "spank/admission.hpp"

#include <unistd.h>

#include <algorithm>

#include "node/system.hpp"
#include "spank/admission_ticket.hpp"

namespace seval {
namespace {

// Values of Slurm's own option variables, by their place in option_table(). Empty for an ordinary job.
std::vector<std::optional<std::string>>& raw_options() {
  static std::vector<std::optional<std::string>> values;
  return values;
}

int take_raw_option(int index, const char* value, int /*remote*/) {
  raw_options().at(static_cast<std::size_t>(index)) = value != nullptr ? value : "";
  return 0;
}

Count job_count(spank_t spank, const char* name) { return parse_count(job_variable(spank, name)).value_or(0); }

// The first of a list such as "4(x2),8".
Count cpus_on_first_node(spank_t spank) {
  const std::string list = job_variable(spank, "SLURM_JOB_CPUS_PER_NODE");
  return parse_count(list.substr(0, list.find_first_of("(,"))).value_or(1);
}

// For a request that bypassed sbatch, as through slurmrestd: its options are here, but nothing was reserved for them.
Result<Plan> resolve_raw_options(spank_t spank, std::vector<std::string>& notes) {
  Options options;
  for (std::size_t index = 0; index < raw_options().size(); ++index) {
    const char* name = option_table()[index].name;
    std::string copy_name = format("{}{}{}", travelling_prefix, option_prefix, name);
    std::replace(copy_name.begin(), copy_name.end(), '-', '_');
    const std::string value = raw_options()[index].value_or(job_variable(spank, copy_name.c_str()));
    if (value.empty() && !raw_options()[index]) continue;
    if (auto applied = apply_option(options, name, value); !applied) return applied.error();
  }
  if (!options.any_given) return Plan{};
  if (options.config) return fail("only sbatch, salloc and srun can read --eval-config; give its values as options");

  const Count cpus = cpus_on_first_node(spank);
  Request request;
  if (const Count tasks = job_count(spank, "SLURM_NTASKS"); tasks > 1) request.tasks = tasks;
  request.nodes = std::max(job_item<uint32_t>(spank, S_JOB_NNODES), 1U);
  request.cpus_per_task = std::max(cpus / tasks_on_a_node(request), 1U);
  request.exclusive = true;  // the CPUs are what they are; too few only make steps wait
  const auto resolution = resolve(options, {}, request);
  if (!resolution) return resolution.error();
  if (resolution->needed_cpus > cpus) {
    notes.push_back(format("the job has {} CPUs, but the evaluator jobs need {}; ask for --cpus-per-task={}", cpus,
                           resolution->cpu_arithmetic, resolution->needed_cpus));
  }
  return resolution->plan;
}

// Where the scheduler does not count memory, the job's credential names none.
Bytes memory_of_this_job(spank_t spank, const Plan& plan) {
  const Bytes granted = job_item<uint64_t>(spank, S_JOB_ALLOC_MEM) * mebibyte;
  if (granted > 0 || !plan.has_resources) return granted;
  const auto node = static_cast<Bytes>(sysconf(_SC_PHYS_PAGES)) * static_cast<Bytes>(sysconf(_SC_PAGESIZE));
  const Bytes per_cpu = parse_size(job_variable(spank, "SLURM_MEM_PER_CPU")).value_or(0);
  const Bytes asked =
      parse_size(job_variable(spank, "SLURM_MEM_PER_NODE")).value_or(per_cpu * cpus_on_first_node(spank));
  return asked > 0 ? std::min(asked, node) : node;
}

// The leading step is the first to know what the job really got, and passes that on to the sruns under it.
Status complete_plan(spank_t spank, Admission& admission) {
  Plan& plan = admission.plan;
  if (plan.has_resources) {
    const bool was_open = lacks_memory(plan);
    if (auto fits = fit_to_memory(plan, admission.job_memory, "this job's request"); !fits) return fits;
    if (was_open && job_item<uint32_t>(spank, S_JOB_NODEID) == 0) admission.notes.push_back(describe_shares(plan));
    if (const Count gpus = job_count(spank, "SLURM_GPUS_ON_NODE"); gpus > 0) plan.gpus = gpus;
  }
  if (plan.has_options) set_job_variable(spank, plan_variable, encode(plan));
  return {};
}

void stamp_attempt(spank_t spank, bool is_batch, Admission& admission) {
  const auto job = job_item<uint32_t>(spank, S_JOB_ID);
  Stamp stamp = is_batch ? Stamp{} : decode<Stamp>(job_variable(spank, stamp_variable)).value_or({});
  if (stamp.started <= 0 || (stamp.job != 0 && stamp.job != job)) {
    stamp = {.attempt = job_item<uint32_t>(spank, S_SLURM_RESTART_COUNT), .started = wall_clock() / 1000};
  }
  stamp.job = job;
  set_job_variable(spank, stamp_variable, encode(stamp));
  admission.attempt = stamp.attempt;
  admission.job_started = stamp.started;
}

// A ticket can lower what Slurm granted the step, never raise it.
void limit_evaluator_job(const StepTicket& ticket, Admission& admission) {
  const Share& share = admission.plan.roles[ticket.role.value_or(Role::shared)];
  const Bytes granted = admission.memory > 0 ? admission.memory : admission.job_memory;
  const Bytes asked = ticket.own_memory ? ticket.memory : share.memory;
  admission.limited = true;
  admission.memory = asked > 0 ? std::min(asked, granted) : granted;
  admission.cores = ticket.cores > 0 ? std::min(ticket.cores, largest_count) : share.cores;
}

void tell_tasks(spank_t spank, const Admission& admission) {
  const Plan& plan = admission.plan;
  const auto text_if = [](bool known, auto value) { return known ? format("{}", value) : ""; };
  const std::array<std::string, task_variables.size()> values{
      text_if(admission.limited || admission.role, name_of(admission.role.value_or(Role::shared))),
      text_if(plan.has_resources, admission.memory),
      text_if(plan.has_resources, admission.limited ? admission.cores : cpus_on_first_node(spank)),
      text_if(plan.idle_timeout.has_value(), plan.idle_timeout.value_or(0)), plan.cpu_tag.value_or("")};
  for (std::size_t index = 0; index < values.size(); ++index)
    set_job_variable(spank, task_variables.at(index), values.at(index));
}

}  // namespace

// Slurm searches the job's variables once for each option that is registered, which an ordinary job is spared.
void register_node_options(spank_t spank) {
  const Variables variables = job_variables(spank);
  if (!variables.find(plan_variable) && option_variables(variables).empty()) return;
  raw_options().resize(option_table().size());
  register_options(spank, take_raw_option);
}

Admission admit(spank_t spank, const Result<Settings>& settings) {
  Admission admission;
  const std::string step = step_name(spank);
  const bool is_batch = step == "batch";
  const auto ticket = is_batch ? StepTicket{} : decode<StepTicket>(job_variable(spank, step_variable)).value_or({});
  spank_unsetenv(spank, step_variable);
  const bool runs_script = is_batch || step == "interactive";
  admission.leads = runs_script || ticket.lone;
  admission.role = ticket.role;
  admission.step_time_limit = std::clamp<Seconds>(ticket.time_limit, 0, longest_time);
  stamp_attempt(spank, is_batch, admission);

  const std::string sent = job_variable(spank, plan_variable);
  Status admitted =
      assign(admission.plan, is_batch && sent.empty() ? resolve_raw_options(spank, admission.notes) : read_plan(sent));
  admission.has_options = admission.plan.has_options || !admitted;
  admission.job_memory = memory_of_this_job(spank, admission.plan);
  admission.memory = runs_script ? admission.job_memory : job_item<uint64_t>(spank, S_STEP_ALLOC_MEM) * mebibyte;
  if (admitted && admission.has_options && !settings) admitted = fail("plugstack.conf: {}", settings.error().message);
  if (admitted && admission.leads) admitted = complete_plan(spank, admission);
  if (admitted && admission.plan.has_resources && !runs_script && !ticket.helper)
    limit_evaluator_job(ticket, admission);
  if (!admitted) admission.refusal = admitted.error();
  tell_tasks(spank, admission);
  return admission;
}

}  // namespace seval

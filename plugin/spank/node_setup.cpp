#include "spank/node_setup.hpp"

#include <pwd.h>

#include "spank/admission_ticket.hpp"

namespace seval {
namespace {

constexpr const char* poller_variable = "SLURM_SPANK_SEVAL_POLLED";  // the job and reserve that its script polls for
constexpr std::size_t longest_description = 200;

std::string notice_address(std::string_view node, Count job, Count step) {
  return format("/run/seval/{}.{}.{}", node, job, step);
}

Identity identity_of_user(spank_t spank) {
  gid_t* groups = nullptr;
  int count = 0;
  if (spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count) != ESPANK_SUCCESS) count = 0;
  return {job_item<uid_t>(spank, S_JOB_UID), job_item<gid_t>(spank, S_JOB_GID), {groups, groups + count}};
}

std::optional<std::string> home_of_user(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> buffer(16384);
  getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? std::optional<std::string>(found->pw_dir) : std::nullopt;
}

BeginEvent begin_event_of(spank_t spank, const Admission& admission) {
  const Plan& plan = admission.plan;
  const auto array_task = to_integer<Count>(job_variable(spank, "SLURM_ARRAY_TASK_ID"));
  const auto array_job = job_item<Count>(spank, S_JOB_ARRAY_ID);
  const bool is_array_task = array_task && step_name(spank) == "batch" && array_job != 0 && array_job < 0xfffffff0;
  return {.at = wall_clock(),
          .cluster = job_variable(spank, "SLURM_CLUSTER_NAME").substr(0, longest_description),
          .job = job_item<Count>(spank, S_JOB_ID),
          .array_job = is_array_task ? array_job : 0,
          .array_task = is_array_task ? array_task : std::nullopt,
          .attempt = admission.attempt,
          .job_started = admission.job_started,
          .job_name = job_variable(spank, "SLURM_JOB_NAME").substr(0, longest_description),
          .step = step_name(spank),
          .node = std::string(variable("SLURMD_NODENAME")),  // slurmstepd's own, not the job's
          .node_index = job_item<Count>(spank, S_JOB_NODEID),
          .leads = admission.leads,
          .command = program_of_step(spank).substr(0, longest_description),  // its arguments may hold secrets
          .has_options = admission.has_options,
          .limited = admission.limited,
          .role = admission.role.value_or(Role::shared),
          .limit = admission.memory,
          .job_limit = admission.job_memory,
          .step_time_limit = admission.step_time_limit,
          .teardown = plan.teardown,
          .warning_signal = plan.warning_signal,
          .warning_lead = plan.warning_lead};
}

// Commands run beside the step's own cgroup, where only the job's limits bind them.
Result<PoolSetup> pool_of_step(spank_t spank, const Admission& admission, bool runs_script) {
  const Plan& plan = admission.plan;
  const Bytes headroom =
      plan.has_resources ? plan.headroom : std::min(256 * mebibyte, round_up(admission.job_memory / 8, mebibyte));
  const Bytes memory = admission.job_memory - std::min(headroom, admission.job_memory);
  const auto cores = [spank](spank_item_t item) {
    const char* list = job_item<char*>(spank, item);
    return std::string_view(list != nullptr ? list : "");
  };
  const bool has_all_memory = admission.memory == 0 || admission.memory >= memory;
  if (!runs_script && (!has_all_memory || cores(S_STEP_ALLOC_CORES) != cores(S_JOB_ALLOC_CORES))) {
    return fail(
        "seval exec works in the batch script, or in a step with all of the job's {} on its node; this step has a part",
        has_all_memory ? "CPUs" : "memory");
  }
  const Count cpus = job_item<std::uint16_t>(spank, S_JOB_NCPUS);
  return PoolSetup{.memory = memory,
                   .cpus = cpus,
                   .roles = plan.roles,
                   .has_all_devices = runs_script,
                   .counts_cores = parse_cpu_list(cores(S_JOB_ALLOC_CORES)).size() == cpus};
}

}  // namespace

std::optional<LimitNotice> take_limit_notice(spank_t spank) {
  const auto notice = decode<LimitNotice>(job_variable(spank, limit_variable));
  spank_unsetenv(spank, limit_variable);
  return notice && step_name(spank) != "batch" ? std::optional(*notice) : std::nullopt;
}

StepSetup describe_step(spank_t spank, const Settings& settings, const Admission& admission,
                        const std::optional<LimitNotice>& limit) {
  StepSetup setup{.begin = begin_event_of(spank, admission),
                  .plan = admission.plan,
                  .records = {identity_of_user(spank), settings.record_dir, job_variable(spank, "HOME"), home_of_user},
                  .wrapped_as = limit ? limit->wrapped_as : "",
                  .takes_plain_marks = settings.udp_marks};
  const BeginEvent& begin = setup.begin;
  const auto step = to_integer<Count>(begin.step);
  setup.runs_script = !step;
  setup.pool = pool_of_step(spank, admission, setup.runs_script);
  if (limit) setup.deadline.due = limit->due;
  if (begin.teardown == 0) return setup;
  setup.deadline.reserve = begin.teardown;
  const std::string reserve = format("{}:{}", begin.job, begin.teardown);
  setup.deadline.polls = begin.node_index == 0 && (begin.leads || job_variable(spank, poller_variable) != reserve);
  if (begin.leads) set_job_variable(spank, poller_variable, reserve);
  if (step) setup.deadline.address = notice_address(begin.node, begin.job, *step);
  return setup;
}

Controller controller_for(spank_t spank, bool leads) {
  const auto job = job_item<Count>(spank, S_JOB_ID);
  const auto only_step = leads ? std::nullopt : std::optional(job_item<Count>(spank, S_JOB_STEPID));
  return {.ask = [job] { return ask_controller(job); },
          .tell_steps =
              [job, only_step](const LimitNotice& notice) {
                const auto address = [](Count of_job, Count step) { return notice_address("%n", of_job, step); };
                const auto sent = send_to_steps(job, only_step, address, encode(notice));
                if (!sent) slurm_error("seval: steps were not told of the new limit: %s", sent.error().message.c_str());
              }};
}

}  // namespace seval

#include "spank/slurm.hpp"

#include <dlfcn.h>
#include <slurm/slurm.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <span>

#include "node/system.hpp"
#include "node/threads.hpp"

namespace seval {
namespace {

constexpr Milliseconds controller_patience = 5000;

template <class Call>
auto within_patience(Call call) -> decltype(call()) {
  auto answer = wait_at_most(controller_patience, start_thread(std::move(call)));
  return answer ? std::move(*answer) : fail("the controller did not answer in time");
}

// The parentheses keep out macros that only C can expand.
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
slurm_step_id_t step_id_of(Count job, Count step) {
  slurm_step_id_t id{};
  id.job_id = job;
  id.step_het_comp = NO_VAL;
  id.step_id = step;
  return id;
}
#endif

int load_job(Count job, job_info_msg_t** jobs) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
  return (slurm_load_job)(jobs, step_id_of(job, NO_VAL), SHOW_ALL | SHOW_LOCAL);
#else
  return slurm_load_job(jobs, job, SHOW_ALL | SHOW_LOCAL);
#endif
}

int load_steps(Count job, Count step, job_step_info_response_msg_t** steps) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
  auto id = step_id_of(job, step);
  return (slurm_get_job_steps)(&id, steps, SHOW_ALL | SHOW_LOCAL);
#else
  return slurm_get_job_steps(0, job, step, steps, SHOW_ALL | SHOW_LOCAL);
#endif
}

int send_sigkill(Count job, Count step) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
  auto id = step_id_of(job, step);
  return (slurm_kill_job_step)(&id, SIGKILL, 0);
#elif SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
  return slurm_kill_job_step(job, step, SIGKILL, 0);
#else
  return slurm_kill_job_step(job, step, SIGKILL);
#endif
}

Count id_of_job(const job_info_t& job) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
  return job.step_id.job_id;
#else
  return job.job_id;
#endif
}

Result<ControllerEvent> describe_job(job_info_t& job) {
  const auto path = [&job](void (*expand)(char*, int, job_info_t*)) {
    std::array<char, 4096> buffer{};
    if (job.batch_flag != 0) expand(buffer.data(), buffer.size(), &job);
    return std::string(buffer.data());
  };
  // In the order of `enum job_states`.
  constexpr std::array states{"PENDING", "RUNNING",   "SUSPENDED", "COMPLETED", "CANCELLED", "FAILED",
                              "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
  static_assert(JOB_OOM + 1 == states.size());
  const Count state = job.job_state & JOB_STATE_BASE;
  const bool has_limit = job.time_limit != INFINITE && job.time_limit != NO_VAL;
  return ControllerEvent{.at = wall_clock(),
                         .state = state < states.size() ? states.at(state) : "UNKNOWN",
                         .requeued = state == JOB_PENDING || (job.job_state & JOB_REQUEUE) != 0,
                         .started = job.start_time,
                         .ends = job.end_time,
                         .time_limit = has_limit ? Seconds{job.time_limit} * 60 : 0,
                         .preempted = job.preempt_time,
                         .output = path(slurm_get_job_stdout),
                         .errors = path(slurm_get_job_stderr)};
}

template <class Read>
auto read_job(Count job, Read read) -> decltype(read(std::declval<job_info_t&>())) {
  job_info_msg_t* loaded = nullptr;
  if (load_job(job, &loaded) != SLURM_SUCCESS) return controller_error();
  const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> jobs(loaded, slurm_free_job_info_msg);
  // An array's leading id brings all of its tasks.
  for (job_info_t& candidate : std::span(jobs->job_array, jobs->record_count)) {
    if (id_of_job(candidate) == job) return read(candidate);
  }
  return fail("the controller does not know job {}", job);
}

}  // namespace

std::string tool_path(const Settings& settings) { return settings.seval.empty() ? SEVAL_TOOL : settings.seval; }

std::string slurm_program_path(const Settings& settings, std::string_view name) {
  return format("{}/{}", settings.slurm_bin.empty() ? SEVAL_SLURM_BIN : settings.slurm_bin, name);
}

std::string job_variable(spank_t spank, const char* name) {
  std::array<char, longest_line> value;  // NOLINT(*-member-init): Slurm fills it
  return spank_getenv(spank, name, value.data(), value.size()) == ESPANK_SUCCESS ? value.data() : "";
}

Variables job_variables(spank_t spank) { return Variables(job_item<char**>(spank, S_JOB_ENV)); }

void set_job_variable(spank_t spank, const char* name, const std::string& value) {
  if (value.empty()) {
    spank_unsetenv(spank, name);
  } else {
    spank_setenv(spank, name, value.c_str(), 1);
  }
}

std::string step_name(spank_t spank) {
  switch (const auto step = job_item<std::uint32_t>(spank, S_JOB_STEPID)) {
    case SLURM_BATCH_SCRIPT:
      return "batch";
    case SLURM_INTERACTIVE_STEP:
      return "interactive";
    case SLURM_EXTERN_CONT:
      return "extern";
    default:
      return std::to_string(step);
  }
}

std::string program_of_step(spank_t spank) {
  int count = 0;
  char** words = nullptr;
  if (spank_get_item(spank, S_JOB_ARGV, &count, &words) != ESPANK_SUCCESS || count < 1) return "";
  return std::string(base_name(words[0]));
}

Error controller_error() { return fail("the controller did not answer: {}", slurm_strerror(errno)); }

Result<ControllerEvent> ask_controller(Count job) {
  return within_patience([job] { return read_job(job, describe_job); });
}

Result<Bytes> memory_of_job(Count job) {
  return read_job(job, [](const job_info_t& info) -> Result<Bytes> {
    for (auto entry : split(info.tres_alloc_str != nullptr ? info.tres_alloc_str : "", ',')) {
      if (take_until(entry, '=') != "mem") continue;
      if (const auto total = parse_size(entry)) return *total / std::max(info.num_nodes, 1U);
    }
    return fail("Slurm does not say how much memory this job has; set --eval-mem-per-job");
  });
}

Status kill_step(Count job, Count step) {
  return within_patience([=] { return send_sigkill(job, step) == SLURM_SUCCESS ? Status{} : controller_error(); });
}

Status send_to_steps(Count job, std::optional<Count> only_step, std::string (*address)(Count job, Count step),
                     const std::string& line) {
  // What Slurm's own MPI plugins talk through. It is in no installed header.
  using Forward = int (*)(char** nodes, char* address, std::uint32_t length, const char* data);
  const auto forward = reinterpret_cast<Forward>(dlsym(RTLD_DEFAULT, "slurm_forward_data"));
  if (forward == nullptr) return fail("this Slurm does not export slurm_forward_data");
  job_step_info_response_msg_t* steps = nullptr;
  if (load_steps(job, only_step.value_or(NO_VAL), &steps) != SLURM_SUCCESS) return controller_error();
  for (job_step_info_t& step : std::span(steps->job_steps, steps->job_step_count)) {
    if (step.step_id.job_id != job || step.step_id.step_id > SLURM_MAX_NORMAL_STEP_ID) continue;
    // It fails for a step that has just ended, which is no loss.
    forward(&step.nodes, address(job, step.step_id.step_id).data(), static_cast<Count>(line.size()), line.c_str());
  }
  slurm_free_job_step_info_response_msg(steps);
  return {};
}

}  // namespace seval

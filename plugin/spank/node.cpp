#include "spank/node.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include "spank/admission_ticket.hpp"
#include "spank/node_ending.hpp"
#include "spank/node_setup.hpp"
#include "spank/task_environment.hpp"

namespace seval {
namespace {

constexpr Milliseconds watcher_patience = 10'000;
constexpr Milliseconds ending_patience = 30'000;  // half of Slurm's default UnkillableStepTimeout

// Shared with the tasks, which are forked before their cgroups exist.
struct SharedPage {
  bool is_cleared_to_run = false;
  int refusal_code = 1;
  std::array<char, 2048> refusal{};
  Seconds end_time = 0;  // Slurm sets SLURM_JOB_END_TIME only in the task's process
};

struct RunningStep {
  Settings settings;
  Admission admission;
  StepSetup setup{};
  std::optional<Seconds> asked_end_time{};
  SharedPage* shared = nullptr;
  std::shared_ptr<Loop> loop = std::make_shared<Loop>();
  std::optional<Watcher> watcher{};
  Count tasks_ended = 0;
  int worst_status = 0;
  bool has_ended = false;
  std::string for_sacct{};
};

// Never freed: a thread that is stuck on a dead server may outlive the last hook.
RunningStep* running = nullptr;

// Under contain_spank, hooks run in short-lived children, so all work is done by the watcher's thread or its offspring.
template <class Work>
auto on_watcher(Work work, Milliseconds patience = watcher_patience) {
  return wait_at_most(patience, running->loop->call(std::move(work)));
}

void refuse_step(const std::string& reason, int code = 1) {
  SharedPage& shared = *running->shared;
  shared.is_cleared_to_run = false;
  if (shared.refusal[0] != '\0') return;
  reason.copy(shared.refusal.data(), shared.refusal.size() - 1);
  shared.refusal_code = code;
}

void start_watcher(spank_t spank) {
  if (!*running->loop) return;
  running->watcher.emplace(running->loop, running->setup, controller_for(spank, running->admission.leads));
  for (const auto& [name, value] : running->watcher->variables()) set_job_variable(spank, name, value);
  if (running->watcher->is_past_deadline() && running->admission.leads) {
    refuse_step(format("--eval-teardown={} leaves no time for work in this job's time limit",
                       format_slurm_time(running->setup.plan.teardown)));
  } else if (running->watcher->is_past_deadline() && running->admission.role) {
    refuse_step("the teardown deadline has passed, so no step with a role may start", timeout_exit);
  }
  start_thread([loop = running->loop] { loop->run(); });
}

// Returns the text for sacct.
std::string finish_and_report(Count nodes) {
  const BeginEvent& begin = running->setup.begin;
  StepSummary summary = running->watcher->finish();
  EndEvent& end = summary.end;
  end.status = running->worst_status;
  end.srun_fails = end.srun_fails || end.status != 0;
  end.refused = running->shared->refusal[0] != '\0';
  if (end.limit_due == 0) end.limit_due = running->shared->end_time;
  if (running->shared->refusal_code == timeout_exit) {
    end.stop = Stop::deadline;
    running->watcher->recorder()->add(DeadlineEvent{begin.at, true});
  }
  auto text = report_ending(running->setup, running->settings, *running->watcher, summary);
  // The other nodes would wait for this one for ever.
  const bool died_here = end.stop == Stop::oom || (end.refused && end.stop == Stop::none);
  if (died_here && nodes > 1) (void)kill_step(begin.job, to_integer<Count>(begin.step).value_or(0));
  return text;
}

void end_step(Count nodes) {
  if (std::exchange(running->has_ended, true)) return;
  running->for_sacct = on_watcher([nodes] { return finish_and_report(nodes); }, ending_patience).value_or("");
}

}  // namespace

void node_step_starts(spank_t spank, const Result<Settings>& settings) {
  if (step_name(spank) == "extern") return;
  void* page = mmap(nullptr, sizeof(SharedPage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return;
  running = new RunningStep{settings.value_or({}), admit(spank, settings)};
  running->shared = new (page) SharedPage;
  const Admission& admission = running->admission;
  if (admission.refusal) refuse_step(admission.refusal->message);

  auto limit = take_limit_notice(spank);
  const bool wants_end_time = step_lacks_end_time(spank, running->settings, admission.plan);
  if (wants_end_time || (admission.plan.teardown > 0 && !limit)) {
    if (const auto job = ask_controller(job_item<Count>(spank, S_JOB_ID))) limit = LimitNotice::of(*job);
  }
  if (wants_end_time) running->asked_end_time = limit ? limit->due : 0;
  running->setup = describe_step(spank, running->settings, admission, limit);
  set_job_variable(spank, "SEVAL_RECORD_DIR", running->settings.record_dir);
  set_job_variable(spank, "SEVAL_CGROUP", "");
  if (admission.leads) set_job_variable(spank, wrapped_variable, "");
  start_watcher(spank);
}

void node_task_forked(spank_t spank) {
  if (running == nullptr || !running->watcher) return;
  const auto added =
      on_watcher([task = job_item<pid_t>(spank, S_TASK_PID)] { return running->watcher->add_task(task); });
  if (added && !*added) refuse_step(added->error().message);
  running->shared->is_cleared_to_run = added && running->shared->refusal[0] == '\0';
}

void node_task_starts(spank_t spank) {
  const bool speaks = job_item<int>(spank, S_TASK_ID) == 0;
  const SharedPage* shared = running != nullptr ? running->shared : nullptr;
  const bool is_refused = shared != nullptr && shared->refusal[0] != '\0';
  // A limit that was asked for is enforced, or the step does not run.
  const bool needs_watcher =
      running != nullptr ? running->admission.has_options : !job_variable(spank, plan_variable).empty();
  if (is_refused || (needs_watcher && (shared == nullptr || !shared->is_cleared_to_run))) {
    if (speaks)
      say(is_refused ? shared->refusal.data() : "the step's watcher did not start, so its limits cannot be kept");
    _exit(is_refused ? shared->refusal_code : 1);
  }
  if (running == nullptr) return;
  const Admission& admission = running->admission;
  if (speaks) std::for_each(admission.notes.begin(), admission.notes.end(), say);
  apply_task_environment(spank, running->settings, admission, running->asked_end_time);
  running->shared->end_time = to_integer<std::uint32_t>(job_variable(spank, "SLURM_JOB_END_TIME")).value_or(0);
}

void node_task_ended(spank_t spank) {
  if (running == nullptr || !running->watcher) return;
  const int status = job_item<int>(spank, S_TASK_EXIT_STATUS);
  if (shell_status(status) > shell_status(running->worst_status)) running->worst_status = status;
  if (++running->tasks_ended == 1) running->loop->post([] { running->watcher->first_task_ended(); });
  if (running->tasks_ended < job_item<Count>(spank, S_JOB_LOCAL_TASK_COUNT)) return;
  end_step(running->setup.runs_script ? 1 : job_item<Count>(spank, S_JOB_NNODES));
}

void node_step_ends() {
  if (running == nullptr || !running->watcher) return;
  if (!running->has_ended) running->worst_status = std::max(running->worst_status, W_EXITCODE(1, 0));  // never launched
  end_step(1);
  // Slurm cannot remove the step's cgroup until ours are gone.
  for (const Milliseconds until = steady_clock() + watcher_patience; steady_clock() < until; usleep(20'000)) {
    if (on_watcher([] { return running->watcher->clean_up(); }).value_or(true)) break;
  }
  if (running->for_sacct.empty()) return;
  const auto& cgroups = running->watcher->cgroups();
  store_in_sacct(running->settings, running->setup.begin.job, running->for_sacct, cgroups ? cgroups->outside : "");
}

}  // namespace seval

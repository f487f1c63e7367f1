// All that the plugin does for one step on one node while it runs: limits, evidence, marks, the deadline and
// commands. It knows nothing of Slurm's API, and all of its functions are for the loop's thread.
#pragma once

#include "core/step_line.hpp"
#include "node/commands.hpp"
#include "node/deadline.hpp"
#include "node/oom_watch.hpp"
#include "node/recorder.hpp"

namespace seval {

struct StepSetup {
  BeginEvent begin{};
  Plan plan{};
  RecordPlace records{};
  DeadlineSetup deadline{};
  Result<PoolSetup> pool = Error{};  // the error says why `seval exec` cannot work in this step
  bool runs_script = false;          // the batch script or salloc's shell
  std::string wrapped_as{};          // the phase of the `seval phase` that started its srun
  bool takes_plain_marks = true;
  Mounts mounts{};
};

class Watcher {
 public:
  Watcher(std::shared_ptr<Loop> loop, StepSetup setup, Controller controller);
  ~Watcher();
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  std::vector<std::pair<const char*, std::string>> variables() const { return service_->variables(); }
  bool is_past_deadline() const { return deadline_->has_passed(); }

  // Call for each task before it runs. An error means that the limit asked for cannot be enforced.
  Status add_task(pid_t task);
  // Slurm looks for OOM kills once, when the first task on the node ends.
  void first_task_ended();
  // Stops watching and kills the step's commands. The caller completes and records the end event.
  StepSummary finish();
  // False while a process of a command lingers.
  bool clean_up() { return !commands_ || commands_->remove_cgroups(); }

  const std::shared_ptr<Recorder>& recorder() const { return recorder_; }
  const std::optional<StepCgroups>& cgroups() const { return cgroups_; }

 private:
  Status attach(pid_t task);
  Status enforce_limits() const;
  void take_oom(const OomEvent& oom);
  void follow_suspend();

  void serve(ClientId client, pid_t sender, const MarkRequest& request);
  void serve(ClientId client, pid_t sender, const TimeLeft& request);
  void serve(ClientId client, pid_t sender, const WrapRequest& request);
  void serve(ClientId client, pid_t sender, const ExecRequest& request);
  void serve(ClientId client, pid_t sender, const CommandDone& request);
  void answer(ClientId client, const StepReply& reply);
  void refuse_as_late(ClientId client, CommandEvent event);
  void end_command(ClientId client, const std::optional<CommandDone>& done);
  void record_command(const CommandEvent& event);
  Status mark(std::string_view phase);
  void record_pending_mark();

  void strike();
  bool is_spared() const;
  void signal_step(int signal) const;

  std::shared_ptr<Loop> loop_;
  const StepSetup setup_;
  std::shared_ptr<Recorder> recorder_;
  std::optional<Service> service_;
  std::optional<Deadline> deadline_;
  std::optional<StepCgroups> cgroups_;
  std::optional<OomWatch> oom_watch_;
  std::optional<Commands> commands_;
  std::vector<pid_t> tasks_;
  Status attached_;
  bool slurm_watches_memory_ = false;
  Fd freezer_;
  std::optional<Milliseconds> frozen_since_;
  std::map<ClientId, CommandEvent> wrapped_;  // `at` is the start, until it ends
  std::optional<Milliseconds> last_command_end_;
  Count marks_ = 0;
  std::optional<MarkEvent> pending_mark_;
  bool has_refused_late_ = false;
  StepSummary summary_;
};

}  // namespace seval

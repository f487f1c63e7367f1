#include "node/watcher.hpp"

#include <sys/wait.h>

#include <csignal>

namespace seval {
namespace {

constexpr Count marks_before_thinning = 1000;
constexpr Bytes least_job_limit = 64 * mebibyte;  // slurmstepd lives under it too

// A task that has been reaped is no longer our child, and its number may be another process's.
bool is_our_child(pid_t task) {
  siginfo_t state{};
  return waitid(P_PID, static_cast<id_t>(task), &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

Watcher::Watcher(std::shared_ptr<Loop> loop, StepSetup setup, Controller controller)
    : loop_(std::move(loop)),
      setup_(std::move(setup)),
      recorder_(std::make_shared<Recorder>(setup_.records, setup_.begin)) {
  Service::Handlers handlers{.on_request =
                                 [this](ClientId client, pid_t sender, const StepRequest& request) {
                                   std::visit([&, this](const auto& held) { serve(client, sender, held); }, request);
                                 },
                             .on_hangup = [this](ClientId client) { end_command(client, std::nullopt); },
                             .on_plain_mark = [this](std::string_view phase) { (void)mark(phase); }};
  service_.emplace(*loop_, setup_.records.user.uid, setup_.takes_plain_marks, std::move(handlers));
  deadline_.emplace(loop_, std::move(controller), setup_.deadline, [this] { strike(); });
}

Watcher::~Watcher() {
  loop_->unwatch(freezer_.get());
  loop_->cancel(this);
  loop_->cancel(&pending_mark_);
}

Status Watcher::add_task(pid_t task) {
  tasks_.push_back(task);
  if (tasks_.size() > 1) return attached_;
  recorder_->allow_writing();
  if (const BeginEvent& begin = setup_.begin; begin.node_index == 0) {
    if (begin.has_options) {
      recorder_->open();
    } else if (!begin.leads) {
      recorder_->open_if_others_did();  // that it began shows that the job went on after an OOM kill
    }
  }
  const Status attached = attach(task);
  if (!attached && setup_.plan.has_resources) {
    attached_ = fail("the memory limit cannot be enforced on {}: {}", setup_.begin.node, attached.error().message);
  }
  return attached_;
}

Status Watcher::attach(pid_t task) {
  if (auto found = assign(cgroups_, find_step_cgroups(setup_.mounts, task, setup_.begin.step)); !found) return found;
  slurm_watches_memory_ = cgroups_->tasks.memory_limit() > 0;
  Status enforced = setup_.plan.has_resources ? enforce_limits() : Status{};
  oom_watch_.emplace(*loop_, *cgroups_, [this](const OomEvent& oom) { take_oom(oom); });
  if (auto events = open_file(cgroups_->tasks.path("cgroup.events"), O_RDONLY)) {
    freezer_ = std::move(*events);
    follow_suspend();
    loop_->watch(freezer_.get(), EPOLLPRI, [this] { follow_suspend(); });
  }
  return enforced;
}

Status Watcher::enforce_limits() const {
  const BeginEvent& begin = setup_.begin;
  if (begin.job_limit == 0) return fail("the job's memory is unknown");
  // Slurm writes the job's limit anew for each step. We may lower it, but a site's lower limit stands.
  const Bytes by_site = cgroups_->job.memory_limit();
  const Bytes job_limit = std::min(by_site > 0 ? by_site : largest_size, std::max(begin.job_limit, least_job_limit));
  if (auto limited = cgroups_->job.limit_memory(job_limit); !limited) return limited;
  if (auto limited = cgroups_->tasks.limit_memory(begin.limit > 0 ? begin.limit : begin.job_limit); !limited)
    return limited;
  const bool dies_whole = begin.limited && setup_.plan.oom == OomPolicy::stop && !cgroups_->tasks.is_v1();
  return dies_whole ? cgroups_->tasks.write("memory.oom.group", "1") : Status{};
}

void Watcher::take_oom(const OomEvent& oom) {
  if (summary_.end.stop == Stop::oom) return;  // the rest of the step dying with the first victim
  record_pending_mark();
  recorder_->add(oom);
  if (!summary_.first_oom) summary_.first_oom = oom;
  if (!setup_.begin.limited || setup_.plan.oom != OomPolicy::stop) return;
  if (summary_.end.stop == Stop::none) summary_.end.stop = Stop::oom;
  signal_step(SIGKILL);
}

void Watcher::follow_suspend() {
  const bool frozen = keyed_number(read_again(freezer_), "frozen") != 0;
  if (frozen == frozen_since_.has_value()) return;
  if (commands_) commands_->freeze(frozen);
  if (frozen) {
    frozen_since_ = steady_clock();
    return deadline_->suspend();
  }
  const Milliseconds suspended = steady_clock() - *std::exchange(frozen_since_, std::nullopt);
  summary_.end.suspended += suspended;
  deadline_->resume(suspended);
}

void Watcher::first_task_ended() {
  if (!oom_watch_) return;
  oom_watch_->check();
  summary_.end.srun_fails = slurm_watches_memory_ && oom_watch_->kills() > 0;
}

StepSummary Watcher::finish() {
  if (oom_watch_) oom_watch_->make_room();
  recorder_->allow_writing();
  service_->take_plain_marks();
  record_pending_mark();
  while (!wrapped_.empty()) end_command(wrapped_.begin()->first, std::nullopt);
  if (commands_) commands_->end_all();
  if (cgroups_) {
    oom_watch_->check();
    summary_.end.job_kills = cgroups_->job.oom_kills();
  }
  summary_.end.at = wall_clock();
  summary_.end.limit_due = deadline_->due();
  oom_watch_.reset();
  deadline_.reset();
  service_->close_doors();
  loop_->unwatch(freezer_.get());
  loop_->cancel(this);
  return summary_;
}

void Watcher::answer(ClientId client, const StepReply& reply) {
  service_->reply(client, reply);
  service_->hang_up(client);
}

void Watcher::serve(ClientId client, pid_t /*sender*/, const MarkRequest& request) {
  const Status marked = mark(request.phase);
  answer(client, marked ? StepReply(Grant{}) : Refusal{marked.error().message});
}

void Watcher::serve(ClientId client, pid_t /*sender*/, const TimeLeft& /*request*/) {
  deadline_->when_fresh([this, client] { answer(client, TimeLeft{deadline_->left()}); });
}

void Watcher::serve(ClientId client, pid_t /*sender*/, const WrapRequest& request) {
  const CommandEvent event{
      .at = wall_clock(), .phase = request.phase.substr(0, 64), .name = request.name.substr(0, longest_command_name)};
  if (is_past_deadline() && request.phase != teardown_phase) return refuse_as_late(client, event);
  if (const Status marked = mark(request.phase); !marked) return answer(client, Refusal{marked.error().message});
  wrapped_.emplace(client, event);
  service_->reply(client, Grant{});
}

void Watcher::serve(ClientId client, pid_t sender, const ExecRequest& request) {
  if (is_past_deadline()) {
    return refuse_as_late(
        client, {.at = wall_clock(), .name = request.name.substr(0, longest_command_name), .role = request.role});
  }
  if (!cgroups_ || cgroups_->tasks.is_v1()) {
    return answer(client, Refusal{"seval exec needs Slurm to use cgroup v2; run the command with srun"});
  }
  if (!setup_.pool) return answer(client, Refusal{setup_.pool.error().message});
  if (!commands_) {
    commands_.emplace(*loop_, *service_, setup_.mounts, *cgroups_, *setup_.pool, tasks_,
                      [this](const CommandEvent& event) { record_command(event); });
  }
  commands_->request(client, sender, request);
}

void Watcher::serve(ClientId client, pid_t /*sender*/, const CommandDone& request) { end_command(client, request); }

void Watcher::refuse_as_late(ClientId client, CommandEvent event) {
  if (!std::exchange(has_refused_late_, true)) recorder_->add(DeadlineEvent{wall_clock(), true});
  event.stop = Stop::deadline;
  recorder_->add(event);
  answer(client, Refusal{"the teardown deadline has passed", true});
}

void Watcher::end_command(ClientId client, const std::optional<CommandDone>& done) {
  if (commands_) commands_->end(client, done);
  auto wrapped = wrapped_.extract(client);
  if (!wrapped) return;
  if (oom_watch_) oom_watch_->check();
  CommandEvent& event = wrapped.mapped();
  event.wall = wall_clock() - event.at;
  event.at += event.wall;
  event.status = done ? done->status : SIGKILL;
  if (event.stop == Stop::none) event.stop = stop_of(done);
  record_command(event);
  answer(client, event);
}

void Watcher::record_command(const CommandEvent& event) {
  last_command_end_ = steady_clock();
  recorder_->add(event);
}

// A flood of marks is thinned to the last of each second.
Status Watcher::mark(std::string_view phase) {
  auto name = parse_phase(phase);
  if (!name) return name.error();
  if (oom_watch_) oom_watch_->check();  // so that a kill before the mark is recorded before it
  if (!pending_mark_ && marks_ >= marks_before_thinning) {
    loop_->after(&pending_mark_, 1000, [this] { record_pending_mark(); });
  }
  pending_mark_ = MarkEvent{wall_clock(), std::move(*name)};
  if (marks_ < marks_before_thinning) record_pending_mark();
  return {};
}

void Watcher::record_pending_mark() {
  if (!pending_mark_) return;
  marks_ = std::min(marks_ + 1, marks_before_thinning);
  recorder_->add(*std::exchange(pending_mark_, std::nullopt));
}

// Whatever runs the commands is there to write their results, also if the last has only just ended.
bool Watcher::is_spared() const {
  if (setup_.runs_script || setup_.wrapped_as == teardown_phase) return true;
  if (!wrapped_.empty() || (commands_ && commands_->is_busy())) return true;
  if (last_command_end_ && steady_clock() - *last_command_end_ < deadline_->grace()) return true;
  return setup_.plan.teardown_stop == TeardownStop::commands && setup_.wrapped_as.empty();
}

void Watcher::strike() {
  const Milliseconds grace = deadline_->grace();
  service_->take_plain_marks();
  record_pending_mark();
  if (oom_watch_) oom_watch_->check();
  const bool stops_step = !is_spared();
  const bool warns_script =
      setup_.runs_script && setup_.plan.teardown_signal != 0 && !tasks_.empty() && is_our_child(tasks_.front());
  DeadlineEvent event{wall_clock(), stops_step || warns_script};

  if (commands_ && commands_->stop_for_deadline(grace)) event.cut_short = true;
  for (auto& [client, command] : wrapped_) {
    if (command.phase == teardown_phase) continue;  // the reserve is there for it
    command.stop = Stop::deadline;
    service_->reply(client, StopOrder{grace});
    event.cut_short = true;
  }
  if (warns_script) kill(tasks_.front(), setup_.plan.teardown_signal);
  if (stops_step) {
    if (summary_.end.stop == Stop::none) summary_.end.stop = Stop::deadline;
    signal_step(SIGTERM);
    loop_->after(this, grace, [this] { signal_step(SIGKILL); });
  }
  if (event.cut_short || setup_.begin.node_index == 0) recorder_->add(event);
}

void Watcher::signal_step(int signal) const {
  if (cgroups_) return cgroups_->tasks.signal_all(signal);
  for (const pid_t task : tasks_) {
    if (is_our_child(task) && killpg(task, signal) != 0) kill(task, signal);
  }
}

}  // namespace seval

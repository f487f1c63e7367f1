#include "seval/judge/ending.hpp"

#include <algorithm>
#include <csignal>

namespace seval {
namespace {

bool is_kill(Cause cause) {
  return cause == Cause::timeout || cause == Cause::cancelled || cause == Cause::preempted ||
         cause == Cause::node_failure;
}

// What the steps heard from the controller as they ended.
struct Answers {
  const ControllerEvent* first_kill = nullptr;  // the earliest that shows the job ended or requeued
  const ControllerEvent* latest = nullptr;
  bool leader_saw_running = false;
  Milliseconds last_known_running = 0;
  Seconds preempted = 0;
};

Answers collect_answers(const Record& record) {
  Answers answers;
  for (const StepPart& part : record.parts) {
    if (!part.controller) continue;
    const ControllerEvent& answer = *part.controller;
    if (answers.latest == nullptr || answer.at > answers.latest->at) answers.latest = &answer;
    answers.preempted = std::max(answers.preempted, answer.preempted);
    const Cause state = cause_of_state(answer.state);
    if (state == Cause::running && !answer.requeued) {
      answers.leader_saw_running |= part.begin.leads;
      if (part.end) answers.last_known_running = std::max(answers.last_known_running, part.end->at);
    } else if (is_kill(state) || state == Cause::oom || state == Cause::pending || answer.requeued) {
      if (answers.first_kill == nullptr || answer.at < answers.first_kill->at) answers.first_kill = &answer;
    }
  }
  return answers;
}

void read_times(Ending& ending, const Evidence& evidence, const Answers& answers) {
  for (const StepPart& part : evidence.record.parts) {
    if (ending.started == 0 || part.begin.at < ending.started) ending.started = part.begin.at;
    if (part.end && (part.begin.leads || ending.limit_due == 0)) ending.limit_due = part.end->limit_due;
  }
  Seconds started = 0;
  if (const auto& slurm = evidence.slurm) {
    started = slurm->started;
    ending.time_limit = slurm->time_limit;
    if (slurm->ended > 0) ending.ended = slurm->ended * 1000;
  }
  if (const ControllerEvent* answer = answers.latest) {
    if (started == 0) started = answer->started;
    ending.time_limit = answer->time_limit;
    if (cause_of_state(answer->state) == Cause::running) ending.limit_due = answer->ends;
  }
  // The first step's start is the more exact, unless the job began well before it.
  if (started > 0 && (ending.started == 0 || started * 1000 + 2000 < ending.started)) ending.started = started * 1000;
  if (ending.limit_due == 0 && ending.time_limit > 0) ending.limit_due = ending.started / 1000 + ending.time_limit;
}

// A script with no trap dies as the signal comes. One with a trap on EXIT dies so too, but may mark teardown first.
Milliseconds just_before_sigterm(const Record& record, Milliseconds not_before, Milliseconds died) {
  Milliseconds moment = died - 100;
  for (const MarkEvent& mark : record.marks) {
    if (mark.phase == teardown_phase && mark.at >= not_before) moment = std::min(moment, mark.at - 1);
  }
  return moment;
}

bool any_step_ran_at(const Timeline& timeline, Milliseconds at) {
  return std::ranges::any_of(timeline.steps, [at](const Step& step) {
    return !step.leads && step.started <= at + 1000 && step.ended.value_or(at) >= at;
  });
}

}  // namespace

Ending find_ending(const Evidence& evidence, const Timeline& timeline) {
  Ending ending;
  const Answers answers = collect_answers(evidence.record);
  read_times(ending, evidence, answers);
  const ControllerEvent* kill = answers.first_kill;
  const Cause told = kill != nullptr ? cause_of_state(kill->state) : Cause::unknown;
  Cause listed = evidence.slurm ? cause_of_state(evidence.slurm->state) : Cause::unknown;
  if (evidence.superseded && (listed == Cause::running || listed == Cause::pending)) listed = Cause::unknown;
  const bool killed_to_requeue = kill != nullptr && (kill->requeued || told == Cause::pending);
  ending.requeued = evidence.superseded || killed_to_requeue;
  const Step* leader = timeline.leader ? &timeline.steps[*timeline.leader] : nullptr;
  const bool saw_end = leader != nullptr && leader->recorded && leader->ended && leader->silent_node.empty();
  if (saw_end) {
    ending.status = leader->status;
    ending.ended = leader->ended;
  } else if (listed == Cause::completed || listed == Cause::failed) {
    ending.status = evidence.slurm->status;
  }

  const auto killed = [&](Cause by, Seconds at) {
    ending.by = by;
    const Milliseconds latest = ending.ended.value_or(evidence.record.last_event);
    // Slurm's times are whole seconds, but the job may be known to have run on for part of that second.
    Milliseconds running = answers.last_known_running;
    if (by != Cause::timeout && saw_end && leader->status == SIGTERM) {
      running = std::max(running, just_before_sigterm(evidence.record, at * 1000, latest));
    }
    ending.kill_began = at > 0 ? std::clamp(running + 1, at * 1000, at * 1000 + 999) : latest + 1;
    if (!ending.ended) ending.ended = std::max(latest, *ending.kill_began);
    return ending;
  };

  // With a grace time, steps are signalled while the job still runs, and it may then end in any way.
  const Seconds preempted = std::max(answers.preempted, evidence.slurm ? evidence.slurm->preempted : 0);
  const bool has_ended = saw_end || kill != nullptr || (listed != Cause::running && listed != Cause::pending);
  if (preempted > 0 && preempted * 1000 >= ending.started - 3000 && has_ended &&
      (ending.status != 0 || kill != nullptr || any_step_ran_at(timeline, preempted * 1000))) {
    return killed(Cause::preempted, preempted);
  }
  if ((is_kill(told) || told == Cause::oom) && !killed_to_requeue) return killed(told, kill->ends);
  // Slurm also calls a job TIMEOUT that ended by itself, past its limit but before the next check. A job that
  // the site requeues for its exit status ended by itself too.
  const bool outran_slurm = answers.leader_saw_running && (listed == Cause::timeout || ending.requeued);
  if (is_kill(listed) && !outran_slurm) return killed(listed, evidence.slurm->ended);
  const bool lost_a_node =
      std::ranges::any_of(timeline.steps, [](const Step& step) { return !step.silent_node.empty(); });
  if (killed_to_requeue || (evidence.superseded && !saw_end)) {
    const Seconds at = kill != nullptr && kill->ends * 1000 <= kill->at ? kill->ends : 0;
    return killed(evidence.superseded && lost_a_node ? Cause::node_failure : Cause::unknown, at);
  }

  if (!ending.status || (listed == Cause::oom && timeline.ooms.empty() && ending.status != 0)) {
    ending.by = listed;
    return ending;
  }
  ending.by = cause_of_status(*ending.status);
  if (!saw_end && listed == Cause::failed && ending.by == Cause::completed) ending.by = Cause::failed;
  const bool slurm_is_silent = !answers.leader_saw_running && (listed == Cause::unknown || listed == Cause::running);
  if (ending.by == Cause::signal && slurm_is_silent && ending.is_past_limit()) {
    return killed(Cause::timeout, ending.limit_due);
  }
  return ending;
}

}  // namespace seval

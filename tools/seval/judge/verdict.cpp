#include "seval/judge/verdict.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <limits>
#include <set>

namespace seval {
namespace {

constexpr Milliseconds never = std::numeric_limits<Milliseconds>::max();
constexpr int oom_status = 128 + SIGKILL;
constexpr Seconds warning_slack = 60;             // Slurm sends --signal early, and looks only twice a minute
constexpr Milliseconds script_reaction = 30'000;  // how soon a script ends after the step that ended it

class Judge {
 public:
  explicit Judge(const Evidence& evidence)
      : evidence_(evidence),
        record_(evidence.record),
        timeline_(build_timeline(evidence)),
        ending_(find_ending(evidence, timeline_)),
        marks_(record_.marks) {
    std::ranges::stable_sort(marks_, {}, &MarkEvent::at);
    for (const StepPart& part : record_.parts) {
      if (part.begin.warning_signal != 0) warned_ = &part.begin;
    }
    cutoff_ = ending_.kill_began.value_or(never);
    look_ahead();
    overrun_ = find_overrun();
    if (overrun_) cutoff_ = std::min(cutoff_, overrun_->at);
    look_ahead();
  }

  Verdict verdict() && {
    Verdict verdict{.cause = ending_.by, .ending = ending_, .overrun = overrun_};
    list_phases(verdict);
    verdict.phase = verdict.phases.back().name;
    if (has_ended()) find_cause(verdict);
    if (ending_.by <= Cause::unknown && !record_.has_end()) adopt_earlier_verdict(verdict);
    if (evidence_.log.done) verdict.phase = teardown_phase;
    list_ooms(verdict);
    verdict.unplaced_kills = timeline_.unplaced_kills;
    verdict.steps = std::move(timeline_.steps);
    return verdict;
  }

 private:
  bool has_ended() const { return ending_.by < Cause::unknown || ending_.kill_began; }
  bool exits_with(int code) const { return ending_.by_itself() && shell_status(*ending_.status) == code; }

  // Finds the last signs of life before the cutoff.
  void look_ahead() {
    last_mark_ = last_work_mark_ = 0;
    last_begun_ = nullptr;
    for (const MarkEvent& mark : marks_) {
      if (mark.at >= cutoff_) break;
      last_mark_ = mark.at;
      if (mark.phase != teardown_phase) last_work_mark_ = mark.at;
    }
    for (const Step& step : timeline_.steps) {
      if (!step.leads && !step.refused && step.started < cutoff_) last_begun_ = &step;
    }
  }

  bool another_began_after(const Step& step) const {
    if (step.leads || !step.ended || last_begun_ == nullptr || last_begun_ == &step) return false;
    return last_begun_->started >= (last_begun_->recorded ? *step.ended : *step.ended / 1000 * 1000);
  }

  // Whether a step that failed is what the script ended on.
  bool ended_the_job(const Step& step) const {
    if (step.leads) return true;
    if (!step.ended || !ending_.ended || *step.ended > *ending_.ended + 1000) return false;
    const int signal = signal_in(step.status);
    const bool passed_on = signal != 0 && exits_with(128 + signal) && !later_step_died_of(signal, *step.ended);
    const bool went_on = another_began_after(step) || last_mark_ > *step.ended;
    return passed_on || (!went_on && *ending_.ended - *step.ended <= script_reaction);
  }

  bool later_step_died_of(int signal, Milliseconds after) const {
    return std::ranges::any_of(timeline_.steps, [&](const Step& step) {
      return !step.leads && step.started > after && signal_in(step.status) == signal;
    });
  }

  bool died_of_warning(const Step& step) const {
    return warned_ != nullptr && step.ended && ending_.limit_due > 0 &&
           signal_in(step.status) == warned_->warning_signal &&
           *step.ended >= (ending_.limit_due - warned_->warning_lead - warning_slack) * 1000;
  }

  std::optional<Overrun> find_overrun() const {
    if (record_.cut_short && *record_.deadline < cutoff_) return Overrun{TimeLimit::reserve, *record_.deadline};
    if (ending_.by == Cause::timeout) return Overrun{TimeLimit::job, cutoff_};
    // Slurm starts no step once the limit is due, though it stops the job only at its next check.
    if (ending_.by_itself() && ending_.is_past_limit() && evidence_.log.srun_was_refused) {
      return Overrun{TimeLimit::job, ending_.limit_due * 1000};
    }
    if (ending_.by != Cause::failed && ending_.by != Cause::signal) return std::nullopt;
    // The last step comes first, and the script itself last.
    for (std::size_t index = timeline_.steps.size(); index-- > 0;) {
      const Step& step = timeline_.steps[index];
      if (died_of_warning(step) && ended_the_job(step)) {
        return Overrun{TimeLimit::warning, *step.ended, index};
      }
      if (step.stop != Stop::timeout || !step.ended || !ended_the_job(step)) continue;
      // Only a step that SIGTERM killed at once shows when the limit struck; otherwise take when it was due.
      const bool at_once = step.time_limit == 0 || (WIFSIGNALED(step.status) && WTERMSIG(step.status) == SIGTERM);
      return Overrun{TimeLimit::step, at_once ? *step.ended : step.started + step.time_limit * 1000, index};
    }
    if (record_.last_timeout && exits_with(timeout_exit)) return Overrun{TimeLimit::command, record_.last_timeout->at};
    return std::nullopt;
  }

  void list_phases(Verdict& verdict) const {
    verdict.phases.push_back({std::string(first_phase), ending_.started});
    for (const MarkEvent& mark : marks_) {
      if (mark.at >= cutoff_) {
        ++verdict.late_marks;
      } else if (mark.phase != verdict.phases.back().name) {
        verdict.phases.push_back({mark.phase, mark.at});
      }
    }
  }

  static std::string phase_at(const Verdict& verdict, Milliseconds at) {
    return std::prev(
               std::ranges::upper_bound(verdict.phases.begin() + 1, verdict.phases.end(), at, {}, &Phase::started))
        ->name;
  }

  // Teardown was marked, and the job did not go back to a phase of its work.
  bool work_is_done(const Verdict& verdict) const {
    std::set<std::string_view> work;
    bool done = false;
    for (const Phase& phase : verdict.phases) {
      if (phase.name == teardown_phase) {
        done = true;
      } else if (!done || work.contains(phase.name)) {
        done = false;
        work.insert(phase.name);
      }
    }
    return done || evidence_.log.done;
  }

  // Accounting dates an OOM kill by the end of its step, which says nothing of its order.
  bool is_consequence(const OomKill& oom) const {
    return (oom.measured ? oom.event.at : timeline_.steps[*oom.step].started) >= cutoff_;
  }

  bool reached_the_script(const Step& step) const {
    if (step.leads || !step.srun_fails || !step.ended) return false;
    // A step that outlives the script has told it nothing. Only one node's clock is exact enough to show that.
    const Step* leader = timeline_.leader ? &timeline_.steps[*timeline_.leader] : nullptr;
    return leader == nullptr || !leader->recorded || !leader->ended ||
           *step.ended <= *leader->ended + (step.nodes == leader->nodes ? 0 : 1000);
  }

  bool is_fatal(const OomKill& oom, bool ends_well) const {
    if (is_consequence(oom)) return false;
    const Step& step = timeline_.steps[*oom.step];
    if (ends_well) return !reached_the_script(step);
    if (last_mark_ <= oom.event.at && !another_began_after(step)) return true;
    // A script that only tidies up, and then exits with the victim's status, has not gone on.
    return exits_with(oom_status) && WIFEXITED(*ending_.status) && last_mark_ > oom.event.at &&
           last_work_mark_ <= oom.event.at && !later_step_died_of(SIGKILL, oom.event.at);
  }

  static OomKill kill_of(const CommandEvent& command) {
    return {.event = {command.at, command.scope, command.limit, 1, {.peak = command.peak}},
            .command = command.name,
            .role = command.role};
  }

  std::optional<OomKill> find_fatal_oom(bool ends_well) const {
    const auto fatal = std::ranges::find_if(timeline_.ooms, [&](const auto& oom) { return is_fatal(oom, ends_well); });
    if (fatal != timeline_.ooms.end()) return *fatal;
    if (record_.last_oom && record_.last_oom->at < cutoff_ && exits_with(oom_status)) return kill_of(*record_.last_oom);
    return std::nullopt;
  }

  void find_cause(Verdict& verdict) const {
    const bool done = work_is_done(verdict);
    const bool ends_well =
        ending_.by == Cause::completed && (!overrun_ || (done && overrun_->limit == TimeLimit::reserve));
    if (overrun_ && !ends_well) verdict.cause = Cause::timeout;
    if (const auto& work = record_.last_failed_work;
        work && verdict.phase == teardown_phase && exits_with(shell_status(work->status))) {
      verdict.phase = work->phase;
    }

    verdict.fatal_oom = find_fatal_oom(ends_well);
    // Work that was cut short after a hidden kill did not end well, but the script's exit 0 still hides the kill.
    if (!verdict.fatal_oom && ending_.by == Cause::completed) verdict.fatal_oom = find_fatal_oom(true);
    if (verdict.fatal_oom) {
      verdict.cause = Cause::oom;
      verdict.phase = phase_at(verdict, verdict.fatal_oom->event.at);
      const bool script_was_hit = verdict.fatal_oom->step && verdict.fatal_oom->step == timeline_.leader;
      if (script_was_hit && exits_with(oom_status)) verdict.ending.by = Cause::oom;
      return;
    }
    const bool failed = verdict.cause == Cause::failed || verdict.cause == Cause::signal;
    const bool may_have_hung = verdict.cause == Cause::timeout && !done;
    if (timeline_.unplaced_kills > 0 && (failed || may_have_hung || ends_well)) {
      verdict.cause = failed ? Cause::oom : Cause::unknown;
    } else if (evidence_.log.gpu_oom && (failed || may_have_hung)) {
      verdict.cause = Cause::gpu_oom;
    }
  }

  // The plugin judged the job as it ended, from evidence that may have been lost since.
  void adopt_earlier_verdict(Verdict& verdict) const {
    std::string_view line = evidence_.log.last_line;
    std::string_view comment = evidence_.slurm ? std::string_view(evidence_.slurm->comment) : "";
    comment.remove_prefix(std::min(comment.find("seval:"), comment.size()));
    take_until(comment, ':');
    const auto cause = parse_name<Cause>(line.empty() ? take_until(comment, ':') : take_until(line, ' '));
    line = line.substr(0, line.find(": "));
    const auto phase = parse_label(line.empty() ? take_until(comment, ' ') : line.substr(line.rfind(' ') + 1));
    if (!cause || !phase || *cause > Cause::unknown) return;
    const bool knows_better = (verdict.cause == Cause::gpu_oom && *cause != Cause::oom && *phase != teardown_phase) ||
                              (*cause == Cause::unknown && !timeline_.ooms.empty()) ||
                              (*cause <= Cause::signal && ending_.kill_began);
    if (!knows_better) verdict.cause = *cause;
    verdict.phase = *phase;
    verdict.is_adopted = true;
  }

  void list_ooms(Verdict& verdict) const {
    const bool ends_well = ending_.by == Cause::completed;
    for (const OomKill& oom : timeline_.ooms) {
      const bool fatal =
          verdict.fatal_oom && (is_fatal(oom, ends_well) ||
                                (verdict.fatal_oom->step == oom.step && verdict.fatal_oom->event.at == oom.event.at));
      verdict.ooms.push_back({oom, fatal                 ? OomEffect::cause
                                   : is_consequence(oom) ? OomEffect::consequence
                                                         : OomEffect::survived});
    }
    for (const CommandEvent& command : record_.command_ooms) {
      const bool fatal = verdict.fatal_oom && !verdict.fatal_oom->step && verdict.fatal_oom->event.at == command.at;
      verdict.ooms.push_back({kill_of(command), fatal ? OomEffect::cause : OomEffect::contained});
    }
    std::ranges::stable_sort(verdict.ooms, {}, [](const JudgedOom& oom) { return oom.kill.event.at; });
  }

  const Evidence& evidence_;
  const Record& record_;
  Timeline timeline_;
  Ending ending_;
  std::vector<MarkEvent> marks_;
  std::optional<Overrun> overrun_;
  Milliseconds cutoff_ = never;  // what happens from here on is a consequence
  Milliseconds last_mark_ = 0;
  Milliseconds last_work_mark_ = 0;
  const Step* last_begun_ = nullptr;
  const BeginEvent* warned_ = nullptr;  // a step that knows the job's --signal
};

}  // namespace

Verdict judge(const Evidence& evidence) { return Judge(evidence).verdict(); }

std::string sacct_comment(const Verdict& verdict) {
  if (verdict.cause == Cause::completed || verdict.cause == Cause::failed) return "";
  return format("seval:{}:{}", name_of(verdict.cause), parse_label(verdict.phase).value_or("unknown"));
}

}  // namespace seval

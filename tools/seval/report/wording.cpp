#include "seval/report/wording.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "core/step_line.hpp"
#include "seval/report/table.hpp"

namespace seval {
namespace {

constexpr std::size_t most_lines_of_a_kind = 20;

std::string step_title(const Step& step) {
  return step.id == "batch" ? "the batch script" : format("step {}", printable(step.id));
}

std::string status_phrase(int status) {
  if (WIFSIGNALED(status)) return format("was killed by {}", signal_name(WTERMSIG(status)));
  const int signal = signal_in(status);
  return format("exited {}{}", shell_status(status), signal != 0 ? format(" ({})", signal_name(signal)) : "");
}

std::string since_start(const Verdict& verdict, Milliseconds at) { return lapse(at - verdict.ending.started); }

std::string oom_phrase(const OomKill& oom, const Verdict& verdict) {
  if (!oom.step) {
    const std::string name = oom.command.empty() ? "a command" : "the command " + quote(oom.command);
    return format("{} was OOM-killed ({})", name,
                  oom.event.scope == OomScope::step ? "its own limit of " + format_size(oom.event.limit)
                                                    : describe_oom(oom.event));
  }
  const std::string victim = step_title(verdict.steps[*oom.step]);
  return format("{} was OOM-killed{}", victim, oom.measured ? format(" ({})", describe_oom(oom.event)) : "");
}

std::string job_limit_phrase(const Ending& ending) {
  return ending.time_limit > 0 ? "its time limit of " + format_duration(ending.time_limit) : "its time limit";
}

// Follows "the job".
std::string ending_phrase(const Ending& ending) {
  const std::string_view requeued = ending.requeued ? " and requeued" : "";
  switch (ending.by) {
    case Cause::timeout:
      // Slurm says TIMEOUT too when a reservation ends or an accounting limit is reached.
      if (ending.time_limit > 0 && ending.kill_began &&
          *ending.kill_began - ending.started < ending.time_limit * 1000 - 60'000) {
        return format("was timed out by Slurm after {}, before {}", lapse(*ending.kill_began - ending.started),
                      job_limit_phrase(ending));
      }
      return "hit " + job_limit_phrase(ending);
    case Cause::cancelled:
      return ending.requeued ? "was requeued on request" : "was cancelled";
    case Cause::preempted:
      return format("was preempted{}", requeued);
    case Cause::node_failure:
      return format("lost a node{}", ending.requeued ? " and was requeued" : "");
    case Cause::pending:
      return "has not started";
    case Cause::running:
      return "is running";
    case Cause::unknown:
      return ending.requeued ? "was requeued for a reason that is not on record" : "has no end on record";
    default:
      return ending.status ? status_phrase(*ending.status) : "was ended by Slurm for its use of memory";
  }
}

bool overran_before_the_end(const Verdict& verdict) {
  return verdict.overrun && (verdict.overrun->limit != TimeLimit::job || verdict.ending.by_itself());
}

std::string overrun_phrase(const Verdict& verdict) {
  const Overrun& overrun = *verdict.overrun;
  switch (overrun.limit) {
    case TimeLimit::reserve:
      return format("the teardown deadline stopped the {} after {}",
                    verdict.phase == teardown_phase ? "shutdown" : "work", since_start(verdict, overrun.at));
    case TimeLimit::warning:
      return format("{} died of {}, the job's --signal warning of {}", step_title(verdict.steps[*overrun.step]),
                    signal_name(signal_in(verdict.steps[*overrun.step].status)), job_limit_phrase(verdict.ending));
    case TimeLimit::step: {
      const Step& step = verdict.steps[*overrun.step];
      return format("{} hit its own time limit{}", step_title(step),
                    step.time_limit > 0 ? " of " + format_duration(step.time_limit) : "");
    }
    case TimeLimit::command:
      return "a command hit its own timeout";
    case TimeLimit::job:
      break;
  }
  return "srun was refused a step because the job was past " + job_limit_phrase(verdict.ending);
}

std::string oom_summary(const Verdict& verdict) {
  const std::string ending = ending_phrase(verdict.ending);
  if (!verdict.fatal_oom) {
    return verdict.ending.by == Cause::oom ? "the job " + ending : "a process was OOM-killed, and the job " + ending;
  }
  std::string oom = oom_phrase(*verdict.fatal_oom, verdict);
  if (verdict.ending.by == Cause::oom) return oom;
  if (verdict.ending.by == Cause::completed) return oom + ", and the job hid that by exiting 0";
  return format("{}, and the job then {}", oom, ending);
}

// With the peak of the step that came closest to its limit.
std::string denial_of_oom(const Attempt& attempt) {
  const Verdict& verdict = attempt.verdict;
  if (attempt.evidence.record.empty() || !verdict.ooms.empty() || verdict.unplaced_kills > 0) return "";
  const auto fullness = [](const Step& step) {
    return step.limit == 0 ? 0 : static_cast<double>(step.memory.peak) / static_cast<double>(step.limit);
  };
  const Step& step = *std::ranges::max_element(verdict.steps, {}, fullness);
  const bool is_cache = step.memory.peak > 0 && step.memory.cache * 2 > step.memory.peak;
  return format("; this was {}{}", not_oom(step.memory.peak, step.limit), is_cache ? ", mostly file cache" : "");
}

void add_oom_lines(std::vector<std::string>& lines, const Verdict& verdict) {
  std::size_t shown = 0;
  for (const auto& [oom, effect] : verdict.ooms) {
    if (++shown > most_lines_of_a_kind && (effect != OomEffect::cause || shown > 2 * most_lines_of_a_kind)) continue;
    constexpr std::array meanings{"", "; the job went on", "; contained", "; a consequence of the end"};
    const std::string when = oom.measured ? "at " + since_start(verdict, oom.event.at) : "by Slurm's accounting";
    lines.push_back(format("{}{}, {}{}", when, oom.node.empty() ? "" : " on " + printable(oom.node),
                           oom_phrase(oom, verdict), meanings.at(static_cast<std::size_t>(effect))));
  }
  if (shown > most_lines_of_a_kind) lines.emplace_back("there were more OOM kills; --json lists them");
}

std::string log_phrase(const LogLine& line) {
  return format("{}: {}", printable(line.file), shortened(line.text, 200));
}

void add_step_notes(std::vector<std::string>& lines, const Verdict& verdict) {
  std::size_t shown = 0;
  for (std::size_t index = 0; index < verdict.steps.size() && shown < most_lines_of_a_kind; ++index) {
    const Step& step = verdict.steps[index];
    if (step.leads || step.oom_killed || (verdict.overrun && verdict.overrun->step == index)) continue;
    const bool died = signal_in(step.status) != 0 && verdict.cause == Cause::completed && step.stop == Stop::none;
    if (!died && (step.stop != Stop::timeout || !verdict.ending.by_itself())) continue;
    lines.push_back(format("{} {}, and the job went on", step_title(step),
                           died ? status_phrase(step.status) : "hit its own time limit"));
    ++shown;
  }
}

}  // namespace

std::string count_of(std::size_t count, std::string_view thing) {
  return format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string lapse(Milliseconds time) {
  time = std::max<Milliseconds>(time, 0);
  return time < 10'000 ? format("{}.{}s", time / 1000, time % 1000 / 100) : format_duration(time / 1000);
}

std::string headline(const Verdict& verdict) {
  if (verdict.cause == Cause::pending) return "pending";
  return format("{} in phase {}", name_of(verdict.cause), printable(verdict.phase));
}

std::string summary(const Attempt& attempt) {
  const Verdict& verdict = attempt.verdict;
  const std::string ending = "the job " + ending_phrase(verdict.ending);
  if (const std::string& line = attempt.evidence.log.last_line;
      verdict.is_adopted && line.starts_with(headline(verdict) + ": ")) {
    return printable(line.substr(line.find(": ") + 2));
  }
  if (verdict.cause == Cause::oom) return oom_summary(verdict);
  if (verdict.cause == Cause::gpu_oom) return "a GPU ran out of memory, and " + ending;
  if (verdict.cause == Cause::unknown && verdict.unplaced_kills > 0)
    return ending + ", after an OOM kill whose record is lost";
  const bool looks_like_oom =
      verdict.cause == Cause::timeout ||
      (verdict.cause == Cause::signal && signal_in(verdict.ending.status.value_or(0)) == SIGKILL);
  const std::string denial = looks_like_oom ? denial_of_oom(attempt) : "";
  if (overran_before_the_end(verdict)) {
    const bool is_all = verdict.overrun->step && verdict.steps[*verdict.overrun->step].leads;
    return overrun_phrase(verdict) + (is_all ? "" : ", and " + ending) + denial;
  }
  const bool was_done = verdict.cause == Cause::timeout && verdict.phase == teardown_phase;
  return (was_done ? "the work was done, but " : "") + ending + denial;
}

std::vector<std::string> evidence_lines(const Attempt& attempt) {
  const auto& [number, evidence, verdict] = attempt;
  const Ending& ending = verdict.ending;
  std::vector<std::string> lines;
  add_oom_lines(lines, verdict);
  if (verdict.unplaced_kills > 0) {
    lines.push_back(
        format("the job's cgroup counts {} that no step recorded", count_of(verdict.unplaced_kills, "OOM kill")));
  } else if (verdict.ooms.empty() && !evidence.record.empty() && verdict.cause != Cause::oom) {
    lines.emplace_back("the record has no OOM kill");
  }
  if (evidence.log.gpu_oom) lines.push_back(log_phrase(*evidence.log.gpu_oom));
  if (evidence.log.done) lines.push_back(log_phrase(*evidence.log.done) + " (taken as the teardown mark)");
  if (overran_before_the_end(verdict)) lines.push_back(overrun_phrase(verdict));
  if (ending.kill_began && ending.started > 0) {
    lines.push_back(format("at {}, the job {}", since_start(verdict, *ending.kill_began), ending_phrase(ending)));
  }
  if (ending.status && ending.ended) {
    const bool has_leader = !verdict.steps.empty() && verdict.steps[0].leads;
    lines.push_back(format("at {}, {} {}", since_start(verdict, *ending.ended),
                           has_leader ? step_title(verdict.steps[0]) : "the job", status_phrase(*ending.status)));
  }
  const auto silent = std::ranges::find_if(verdict.steps, [](const Step& step) { return !step.silent_node.empty(); });
  if (silent != verdict.steps.end() && (ending.by == Cause::node_failure || ending.by == Cause::unknown)) {
    lines.push_back(format("the record of {} on {} has no end", step_title(*silent), printable(silent->silent_node)));
  }
  if (verdict.is_adopted) {
    const std::string_view said =
        evidence.log.last_line.empty() ? trim(evidence.slurm->comment) : evidence.log.last_line;
    lines.push_back("as the job ended, the plugin said: " + printable(said));
  }
  if (evidence.slurm) lines.push_back("Slurm says " + printable(evidence.slurm->state));
  return lines;
}

std::vector<std::string> notes(const Job& job) {
  const Verdict& verdict = job.verdict();
  const Evidence& evidence = job.evidence();
  std::vector<std::string> lines;
  if (verdict.cause == Cause::completed && verdict.overrun) {
    lines.emplace_back("the work was done before the deadline, but its shutdown had to be stopped");
  }
  if (verdict.ending.by_itself() && evidence.slurm && evidence.slurm->state == "TIMEOUT") {
    lines.emplace_back("the job ran past its time limit, and ended by itself before Slurm stopped it");
  }
  add_step_notes(lines, verdict);
  if (verdict.late_marks > 0)
    lines.push_back(count_of(verdict.late_marks, "phase mark") + " came after the kill began");
  if (evidence.record.lost_events > 0)
    lines.push_back(count_of(evidence.record.lost_events, "event") + " could not be recorded");
  if (evidence.record.damaged_lines > 0)
    lines.push_back("the record has " + count_of(evidence.record.damaged_lines, "damaged line"));
  if (evidence.record.empty() && verdict.cause != Cause::completed && verdict.cause < Cause::pending) {
    lines.emplace_back("the job has no record here, so phases and exact memory figures are not known");
  }
  if (job.log_is_missing) lines.emplace_back("the job's log was not found, and so not searched; name it with --log");
  return lines;
}

std::string step_outcome(const Step& step, const Verdict& verdict) {
  if (step.refused) return "refused";
  if (step.oom_killed) return "oom";
  if (step.stop == Stop::timeout || step.stop == Stop::deadline) return std::string(name_of(step.stop));
  if (!step.ended) return verdict.cause == Cause::running ? "running" : "no end";
  return WIFSIGNALED(step.status) ? signal_name(WTERMSIG(step.status)) : format("exit {}", shell_status(step.status));
}

}  // namespace seval

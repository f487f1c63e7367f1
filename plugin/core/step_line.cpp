#include "core/step_line.hpp"

#include <csignal>

#include "core/cause.hpp"

namespace seval {
namespace {

std::string subject_of_line(const BeginEvent& begin) {
  if (begin.step == "batch") return "the batch script";
  const std::string role = begin.role == Role::shared ? "" : format("{}, ", name_of(begin.role));
  return format("step {} ({}{})", begin.step, role, printable(begin.command));
}

}  // namespace

bool outran_own_limit(const BeginEvent& begin, const EndEvent& end) {
  // The controller starts a step's clock before the node does, by seconds on a busy one.
  const int signal = signal_in(end.status);
  const Milliseconds launch_delay = signal == SIGTERM || signal == SIGKILL ? 10'000 : 1000;
  return begin.step_time_limit > 0 && end.status != 0 &&
         end.at - begin.at - end.suspended + launch_delay >= begin.step_time_limit * 1000;
}

std::string not_oom(Bytes peak, Bytes limit) {
  if (peak == 0) return "not OOM";
  return format("not OOM: memory peaked at {}{}", approximate_size(peak), limit > 0 ? " of " + format_size(limit) : "");
}

std::string step_line(const BeginEvent& begin, const StepSummary& summary, const std::optional<ControllerEvent>& job) {
  const EndEvent& end = summary.end;
  const auto& oom = summary.first_oom;
  if (end.refused) return "";
  const bool job_timed_out =
      job ? job->state == "TIMEOUT" : end.status != 0 && end.limit_due > 0 && end.at >= end.limit_due * 1000;
  const bool oom_came_later =
      oom && (end.stop == Stop::deadline || (job_timed_out && job && oom->at >= job->ends * 1000));
  if (oom && !oom_came_later) {
    return format("{} was OOM-killed on {}: it ran out of memory at {}", subject_of_line(begin), begin.node,
                  describe_oom(*oom));
  }
  const std::string what = end.stop == Stop::deadline     ? "was stopped at the teardown deadline"
                           : outran_own_limit(begin, end) ? "hit its own time limit"
                           : job_timed_out                ? "hit the job's time limit"
                                                          : "";
  if (what.empty() || begin.node_index != 0) return "";
  if (oom) return format("{} {}; memory ran out only afterwards", subject_of_line(begin), what);
  return format("{} {}. This was {}", subject_of_line(begin), what, not_oom(end.memory.peak, begin.limit));
}

}  // namespace seval

#include "core/step_line.hpp"

#include "core/timeline.hpp"

namespace seval {
namespace {

std::string subject_of_line(const BeginEvent& begin) {
  if (begin.step == "batch") return "the batch script";
  const std::string role = begin.role == Role::shared ? "" : format("{}, ", name_of(begin.role));
  return format("step {} ({}{})", begin.step, role, printable(begin.command));
}

std::string peak_against_limit(const BeginEvent& begin, const MemoryUse& memory) {
  if (memory.peak == 0) return "";
  return format(": its memory peaked at {}{}", approximate_size(memory.peak),
                begin.limit > 0 ? format(" of {}", format_size(begin.limit)) : "");
}

}  // namespace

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
  return format("{} {}. This was not OOM{}", subject_of_line(begin), what, peak_against_limit(begin, end.memory));
}

}  // namespace seval

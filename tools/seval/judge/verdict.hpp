// Evidence in, verdict out. docs/verdicts.md has the rules in words.
#pragma once

#include "seval/judge/ending.hpp"

namespace seval {

// Which clock ran out.
enum class TimeLimit { job, reserve, warning, step, command };
constexpr auto names(TimeLimit) {
  return std::to_array<std::string_view>({"job", "teardown-reserve", "warning-signal", "step", "command"});
}

struct Overrun {
  TimeLimit limit = TimeLimit::job;
  Milliseconds at = 0;
  std::optional<std::size_t> step{};
};

// What an OOM kill meant for the job.
enum class OomEffect { cause, survived, contained, consequence };
constexpr auto names(OomEffect) {
  return std::to_array<std::string_view>({"cause", "survived", "contained", "consequence"});
}

struct JudgedOom {
  OomKill kill{};
  OomEffect effect = OomEffect::survived;
};

struct Phase {
  std::string name{};
  Milliseconds started = 0;
};

struct Verdict {
  Cause cause = Cause::unknown;
  std::string phase{first_phase};
  Ending ending{};
  std::vector<Step> steps{};
  std::vector<Phase> phases{};    // those that count
  std::vector<JudgedOom> ooms{};  // by time
  std::optional<OomKill> fatal_oom{};
  std::optional<Overrun> overrun{};  // also when it is not the cause
  Count late_marks = 0;
  Count unplaced_kills = 0;
  bool is_adopted = false;  // the record has no end, and this is what the plugin left in the log or in accounting
};

Verdict judge(const Evidence& evidence);

// seval:CAUSE:PHASE, or nothing for a job that completed or plainly failed.
std::string sacct_comment(const Verdict& verdict);

}  // namespace seval

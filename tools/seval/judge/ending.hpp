// The final event of an attempt, before any search for what led to it.
#pragma once

#include "seval/judge/timeline.hpp"

namespace seval {

struct Ending {
  Cause by = Cause::unknown;
  std::optional<int> status{};  // of the script, as from wait()
  Milliseconds started = 0;
  std::optional<Milliseconds> ended{};
  std::optional<Milliseconds> kill_began{};  // if Slurm ended the job
  bool requeued = false;
  Seconds time_limit = 0;
  Seconds limit_due = 0;

  bool is_past_limit() const { return limit_due > 0 && ended >= limit_due * 1000; }
  bool by_itself() const { return by == Cause::completed || by == Cause::failed || by == Cause::signal; }
};

Ending find_ending(const Evidence& evidence, const Timeline& timeline);

}  // namespace seval

// The one line that a step gets in the job's output if memory or time ended it.
#pragma once

#include "core/record.hpp"

namespace seval {

struct StepSummary {
  EndEvent end{};
  std::optional<OomEvent> first_oom{};
};

// Whether the step failed once its own --time was due.
bool outran_own_limit(const BeginEvent& begin, const EndEvent& end);

// "not OOM: memory peaked at 40M of 100M". A figure that is 0 is left out.
std::string not_oom(Bytes peak, Bytes limit);

// With no "seval:" in front; empty if there is nothing to say.
std::string step_line(const BeginEvent& begin, const StepSummary& summary, const std::optional<ControllerEvent>& job);

}  // namespace seval

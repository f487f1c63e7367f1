// The one line that a step gets in the job's output if memory or time ended it.
#pragma once

#include "core/record.hpp"

namespace seval {

struct StepSummary {
  EndEvent end{};
  std::optional<OomEvent> first_oom{};
};

// With no "seval:" in front; empty if there is nothing to say.
std::string step_line(const BeginEvent& begin, const StepSummary& summary, const std::optional<ControllerEvent>& job);

}  // namespace seval

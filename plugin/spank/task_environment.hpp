// Applies the environment rules on the node.
#pragma once

#include "spank/admission.hpp"

namespace seval {

// Whether this step is the one to ask the controller for the job's end time.
bool step_lacks_end_time(spank_t spank, const Settings& settings, const Plan& plan);

// Call in `task_init`, which runs as the user. `end_time` is given if this step asked for it; 0 if there is none.
void apply_task_environment(spank_t spank, const Settings& settings, const Admission& admission,
                            std::optional<Seconds> end_time);

}  // namespace seval

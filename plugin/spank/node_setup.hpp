// Turns what Slurm knows about a step into the watcher's terms.
#pragma once

#include "node/watcher.hpp"
#include "spank/admission.hpp"

namespace seval {

// In srun, once its step exists. In a job with a teardown reserve, one call here spares each node its own.
void tell_step_its_limit(spank_t spank);

// What srun said, if it did.
std::optional<LimitNotice> take_limit_notice(spank_t spank);

StepSetup describe_step(spank_t spank, const Settings& settings, const Admission& admission,
                        const std::optional<LimitNotice>& limit);

Controller controller_for(spank_t spank, bool leads);

}  // namespace seval

// Turns what Slurm knows about a step into the watcher's terms.
#pragma once

#include "node/watcher.hpp"
#include "spank/admission.hpp"

namespace seval {

// What srun said of the job's time limit, if it did.
std::optional<LimitNotice> take_limit_notice(spank_t spank);

StepSetup describe_step(spank_t spank, const Settings& settings, const Admission& admission,
                        const std::optional<LimitNotice>& limit);

Controller controller_for(spank_t spank, bool leads);

}  // namespace seval

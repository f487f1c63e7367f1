// The hooks in sbatch, salloc and srun. To refuse, they print the reason and exit.
#pragma once

#include "core/settings.hpp"
#include "spank/slurm.hpp"

namespace seval {

void client_init(spank_t spank);
// A bad site setting refuses only jobs with --eval-* options.
void client_options_read(spank_t spank, const Result<Settings>& settings);
void client_step_created(spank_t spank);  // in srun

}  // namespace seval

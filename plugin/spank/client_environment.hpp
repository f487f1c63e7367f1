// Applies the environment rules in sbatch, salloc and srun.
#pragma once

#include "core/plan.hpp"
#include "core/settings.hpp"
#include "spank/slurm.hpp"

namespace seval {

enum class Client { sbatch, salloc, srun };

// Call first in `init`, before Slurm reads its own variables.
void prepare_client_environment(Client client);

// Call in `init_post_opt` of all three clients, for ordinary jobs too. For salloc, `plan.gpus` is the job's GPUs on a
// node.
void finish_client_environment(Client client, const Settings& settings, const Plan& plan);

// On Slurm 22.05 the first client to have the job asks for its end time, and the answer serves all that it starts.
bool client_lacks_end_time(Count job);
void share_end_time(Count job, const Result<ControllerEvent>& answer);

}  // namespace seval

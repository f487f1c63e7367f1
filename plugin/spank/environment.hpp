// Applies the environment rules in Slurm's clients and on the node.
#pragma once

#include "core/plan.hpp"
#include "core/settings.hpp"
#include "spank/slurm.hpp"

namespace seval {

enum class Client { sbatch, salloc, srun };

// Call first in `init`, before Slurm reads its own variables.
void prepare_client_environment(Client client, const Settings& settings);

// Call in `init_post_opt` of all three clients, for ordinary jobs too. For salloc, `plan.gpus` is the job's GPUs on a
// node.
void finish_client_environment(Client client, const Settings& settings, const Plan& plan);

// Call in srun's `local_user_init`. On Slurm 22.05 it asks for the job's end time, unless that has been done.
void share_end_time(spank_t spank);

// On the node: whether this step is the one to ask the controller for the job's end time.
bool wants_end_time(spank_t spank, const Settings& settings, const Plan& plan);

// Call in `task_init`. `step_memory` and `role_cores` may be zero; `end_time` is none for a job with no limit.
void apply_task_environment(spank_t spank, const Settings& settings, const Plan& plan, Bytes step_memory,
                            Count role_cores, std::optional<Seconds> end_time);

}  // namespace seval

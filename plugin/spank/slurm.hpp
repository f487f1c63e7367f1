// Slurm's API, and all that differs in it between releases.
#pragma once

#include <slurm/slurm_version.h>
extern "C" {
#include <slurm/spank.h>  // declares the hooks before its own extern "C"
}

#include <optional>
#include <string>

#include "core/record.hpp"
#include "core/settings.hpp"
#include "core/variables.hpp"

namespace seval {

inline constexpr bool slurm_sets_end_time = SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) >= 23;

// The paths of the programs that the plugin runs: seval, and one of Slurm's.
std::string tool_path(const Settings& settings);
std::string slurm_program_path(const Settings& settings, std::string_view name);

// On the node: a variable of the job. Empty if it is not set, or is longer than a line may be.
std::string job_variable(spank_t spank, const char* name);

// On the node: all of them, until one is set or unset.
Variables job_variables(spank_t spank);

// On the node. An empty value unsets it.
void set_job_variable(spank_t spank, const char* name, const std::string& value);

// On the node. T must be the type that spank.h gives for the item; zero if Slurm does not have it.
template <class T>
T job_item(spank_t spank, spank_item_t item) {
  T value{};
  return spank_get_item(spank, item, &value) == ESPANK_SUCCESS ? value : T{};
}

// "batch", "interactive", "extern" or the step's number.
std::string step_name(spank_t spank);

// On the node: the name of the step's program, without its folder.
std::string program_of_step(spank_t spank);

// For a call to the controller that has just failed.
Error controller_error();

// One controller call, given up after a few seconds. Not for user_init or the task's own hooks.
Result<ControllerEvent> ask_controller(Count job);

// On each node. One controller call.
Result<Bytes> memory_of_job(Count job);

// Has the controller send SIGKILL to the step on all of its nodes. Given up after a few seconds.
Status kill_step(Count job, Count step);

// Has slurmd, on each node of the job's srun steps (or of one), write `line` to the socket that `address` names for
// that step. slurmd replaces %n there with its node's name.
Status send_to_steps(Count job, std::optional<Count> only_step, std::string (*address)(Count job, Count step),
                     const std::string& line);

}  // namespace seval

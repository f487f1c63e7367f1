// The ways in which a job or a command ends.
#pragma once

#include <array>
#include <string_view>

namespace seval {

// As timeout(1) has them.
inline constexpr int timeout_exit = 124;
inline constexpr int own_failure_exit = 125;

// The job's own doing comes first, then the cluster's, then the states of a job that has not ended.
enum class Cause {
  completed,
  failed,
  signal,
  oom,
  gpu_oom,
  timeout,
  cancelled,
  preempted,
  node_failure,
  unknown,
  pending,
  running
};
constexpr auto names(Cause) {
  return std::to_array<std::string_view>({"completed", "failed", "signal", "oom", "gpu-oom", "timeout", "cancelled",
                                          "preempted", "node-failure", "unknown", "pending", "running"});
}

// What a job state of Slurm's says; `unknown` for one that says nothing of the ending.
Cause cause_of_state(std::string_view state);

// `completed`, `failed` or `signal`, for a status from wait().
Cause cause_of_status(int status);

// The signal that a status from wait() stands for, also as a shell's 129 to 192; 0 for none.
int signal_in(int status);

// Of `seval wait`.
int exit_code(Cause cause);

}  // namespace seval

// The user's own Slurm options, as far as they bear on the plan.
#pragma once

#include <optional>
#include <span>

#include "core/units.hpp"

namespace seval {

struct Request {
  std::optional<Bytes> memory{};  // 0 is the whole node
  std::optional<Bytes> memory_per_cpu{};
  std::optional<Bytes> memory_per_gpu{};
  std::optional<Count> cpus_per_task{};
  std::optional<Count> cpus_per_gpu{};
  std::optional<Count> nodes{};  // the least of a range
  std::optional<Count> tasks{};
  std::optional<Count> tasks_per_node{};
  std::optional<Count> tasks_per_gpu{};
  bool tasks_by_hardware = false;  // --ntasks-per-core or -socket: only the node knows how many that is
  std::optional<Count> gpus{};
  std::optional<Count> gpus_per_node{};
  std::optional<Count> gpus_per_task{};
  bool names_gres = false;  // any option for generic resources, --gres=none too
  bool exclusive = false;
  bool whole = false;                     // srun --whole
  std::optional<Count> threads_to_use{};  // --threads-per-core or --hint=nomultithread
  Seconds time_limit = 0;                 // in whole minutes, as Slurm rounds it; 0 for none or unknown
  int warning_signal = 0;                 // --signal
  Seconds warning_lead = 0;

  Count threads_per_core = 1;  // of the nodes that the job may land on
  bool lone_step = false;      // an srun outside any job

  bool names_memory() const { return memory || memory_per_cpu || memory_per_gpu; }
};

// At most this many of the user's tasks share a node; 0 if only the node can tell.
Count tasks_on_a_node(const Request& request);

Count gpus_on_a_node(const Request& request);

// The long names of the options that apply_slurm_option reads. They are null-terminated.
std::span<const std::string_view> request_option_names();

// Takes a long option name with no dashes, and ignores options that do not bear on the plan.
Status apply_slurm_option(Request& request, std::string_view name, std::string_view value);

// The GPUs in a list of generic resources such as "gpu:a100:2,nic:1" or "gres/gpu=2".
Count count_gpus(std::string_view resources);

// Whether an entry of such a list is "cpu=4".
bool is_cpu_resource(std::string_view entry);

}  // namespace seval

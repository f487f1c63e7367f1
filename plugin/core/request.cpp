#include "core/request.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace seval {
namespace {

constexpr auto request_options = std::to_array<std::string_view>({"mem",
                                                                  "mem-per-cpu",
                                                                  "mem-per-gpu",
                                                                  "cpus-per-task",
                                                                  "cpus-per-gpu",
                                                                  "nodes",
                                                                  "ntasks",
                                                                  "ntasks-per-node",
                                                                  "ntasks-per-gpu",
                                                                  "ntasks-per-core",
                                                                  "ntasks-per-socket",
                                                                  "gres",
                                                                  "gpus",
                                                                  "gpus-per-node",
                                                                  "gpus-per-task",
                                                                  "gpus-per-socket",
                                                                  "tres-per-task",
                                                                  "threads-per-core",
                                                                  "hint",
                                                                  "exclusive",
                                                                  "whole",
                                                                  "time",
                                                                  "signal"});

// The first number of "4", "2-8" or "1k".
Result<Count> parse_leading_count(std::string_view text) {
  text = trim(text.starts_with('+') ? text.substr(1) : text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const auto count = to_integer<Count>(digits);
  if (!count || *count > 1U << 21U) return fail("{} is not a count", quote(text));
  return equal_ignoring_case(text.substr(digits.size(), 1), "k") ? *count * 1024 : *count;
}

// Slurm reads a count of 0 as "not given".
Status store_count(std::optional<Count>& target, Result<Count> count) {
  if (!count) return count.error();
  target = *count > 0 ? std::optional(*count) : std::nullopt;
  return {};
}

// "2", "a100:2" or "a100:1,v100:1".
Count count_typed_gpus(std::string_view list) {
  Count total = 0;
  for (const auto entry : split(list, ',')) {
    const auto count = to_integer<Count>(entry.substr(entry.find_last_of(":=") + 1)).value_or(1);
    total = std::min(total + std::min(count, largest_count), largest_count);
  }
  return total;
}

// [{R|B}:]SIGNAL[@SECONDS]
Status store_warning(Request& request, std::string_view text) {
  std::string_view lead = text.substr(text.rfind(':') + 1);
  const std::string_view signal = take_until(lead, '@');
  request.warning_lead = to_integer<std::uint16_t>(lead).value_or(60);
  return assign(request.warning_signal, parse_signal(signal));
}

// "cpu=4,gres/gpu=1"
Status store_task_resources(Request& request, std::string_view list) {
  if (const Count gpus = count_gpus(list); gpus > 0) request.gpus_per_task = gpus;
  for (const auto entry : split(list, ',')) {
    if (entry.starts_with("gres")) request.names_gres = true;
    if (!is_cpu_resource(entry)) continue;
    if (auto stored = store_count(request.cpus_per_task, parse_leading_count(entry.substr(4))); !stored) return stored;
  }
  return {};
}

Count capped_product(Count left, Count right) {
  return static_cast<Count>(std::min<std::uint64_t>(std::uint64_t{left} * right, largest_count));
}

Count gpus_for_tasks(const Request& request, Count tasks) {
  if (request.gpus_per_node) return *request.gpus_per_node;
  if (request.gpus_per_task) return capped_product(*request.gpus_per_task, tasks);
  return divide_up(request.gpus.value_or(0), request.nodes.value_or(1));
}

}  // namespace

Count tasks_on_a_node(const Request& request) {
  if (request.tasks_per_node) return std::min(*request.tasks_per_node, request.tasks.value_or(UINT32_MAX));
  if (request.tasks) return divide_up(*request.tasks, request.nodes.value_or(1));
  if (request.tasks_per_gpu) return capped_product(*request.tasks_per_gpu, gpus_for_tasks(request, 1));
  return request.tasks_by_hardware ? 0 : 1;
}

Count gpus_on_a_node(const Request& request) { return gpus_for_tasks(request, tasks_on_a_node(request)); }

bool is_cpu_resource(std::string_view entry) { return entry.starts_with("cpu=") || entry.starts_with("cpu:"); }

std::span<const std::string_view> request_option_names() { return request_options; }

Count count_gpus(std::string_view resources) {
  Count total = 0;
  for (auto entry : split(resources, ',')) {
    if (entry.starts_with("gres:") || entry.starts_with("gres/")) entry.remove_prefix(5);
    entry = entry.substr(0, entry.find('('));
    if (entry == "gpu" || entry.starts_with("gpu:") || entry.starts_with("gpu=")) total += count_typed_gpus(entry);
  }
  return std::min(total, largest_count);
}

Status apply_slurm_option(Request& request, std::string_view name, std::string_view value) {
  if (name == "gres" || name.starts_with("gpus")) request.names_gres = true;
  if (name == "mem") return assign(request.memory, parse_slurm_size(value));
  if (name == "mem-per-cpu") return assign(request.memory_per_cpu, parse_slurm_size(value));
  if (name == "mem-per-gpu") return assign(request.memory_per_gpu, parse_slurm_size(value));
  if (name == "cpus-per-task") return store_count(request.cpus_per_task, parse_leading_count(value));
  if (name == "cpus-per-gpu") return store_count(request.cpus_per_gpu, parse_leading_count(value));
  if (name == "nodes") return store_count(request.nodes, parse_leading_count(value));
  if (name == "ntasks") return store_count(request.tasks, parse_leading_count(value));
  if (name == "ntasks-per-node") return store_count(request.tasks_per_node, parse_leading_count(value));
  if (name == "ntasks-per-gpu") return store_count(request.tasks_per_gpu, parse_leading_count(value));
  if (name == "gres" && count_gpus(value) > 0) return store_count(request.gpus_per_node, count_gpus(value));
  if (name == "gpus") return store_count(request.gpus, count_typed_gpus(value));
  if (name == "gpus-per-node") return store_count(request.gpus_per_node, count_typed_gpus(value));
  if (name == "gpus-per-task") return store_count(request.gpus_per_task, count_typed_gpus(value));
  if (name == "tres-per-task") return store_task_resources(request, value);
  if (name == "threads-per-core") return store_count(request.threads_to_use, parse_leading_count(value));
  if (name == "hint" && value == "nomultithread") request.threads_to_use = 1;
  if (name == "whole") request.whole = true;
  if (name == "signal") return store_warning(request, value);
  if (name == "ntasks-per-core" || name == "ntasks-per-socket") request.tasks_by_hardware = true;
  if (name == "exclusive") request.exclusive = value.empty() || value == "exclusive";
  if (name == "time") {
    const auto limit = parse_slurm_time(value);
    if (!limit) return limit.error();
    request.time_limit = round_up<Seconds>(*limit, 60);
  }
  return {};
}

}  // namespace seval

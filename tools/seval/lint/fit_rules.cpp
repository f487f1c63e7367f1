// Each test takes the least that the job could be given, so that a job that can run is never reported.
#include "seval/lint/fit_rules.hpp"

#include <algorithm>
#include <functional>

#include "core/text.hpp"
#include "seval/readers/hostlist.hpp"
#include "seval/readers/slurm_values.hpp"

namespace seval {
namespace {

struct Misfit {
  std::vector<std::string_view> options;  // the first that the job has is blamed
  std::string message;
};

// The top of --nodes, which is also its bottom unless it is a range.
std::uint64_t most_nodes(const SizedJob& job) {
  const bool exact = job.options.text("nodes").find_first_of("-,") == std::string::npos;
  return exact ? job.request.nodes.value_or(UINT32_MAX) : UINT32_MAX;
}

std::optional<Misfit> past_limits(const SizedJob& job, const Partition& partition, const Site& site) {
  const ConfSettings& limits = partition.record->settings;
  const Request& request = job.request;
  const bool has_own_memory_limit = limits.number("MaxMemPerNode") > 0 || limits.number("MaxMemPerCPU") > 0;
  const double most_memory = (has_own_memory_limit ? limits : site.slurm.settings).number("MaxMemPerNode").value_or(0);
  const Bytes megabytes = request.memory.value_or(0) / mebibyte;
  if (most_memory > 0 && static_cast<double>(megabytes) > most_memory) {
    return Misfit{{"mem"}, format("{}M is more than its MaxMemPerNode={}", megabytes, most_memory)};
  }
  if (job.options.has_any("qos reservation")) return std::nullopt;  // either may lift the rest
  const std::string_view time_option = job.options.has("time-min") ? "time-min" : "time";
  const auto time = parse_slurm_time(job.options.text(time_option));
  const Seconds max_time = slurm_time_limit(limits.text("MaxTime"));
  if (time && max_time > 0 && (*time == 0 || *time > max_time)) {
    return Misfit{
        {time_option},
        format("a time limit of {} is more than its MaxTime={}",
               *time == 0 ? "UNLIMITED" : format_slurm_time(round_up<Seconds>(*time, 60)), limits.text("MaxTime"))};
  }
  if (request.nodes && limits.number("MaxNodes") && *request.nodes > limits.number("MaxNodes")) {
    return Misfit{{"nodes"}, format("{} nodes is more than its MaxNodes={}", *request.nodes, limits.text("MaxNodes"))};
  }
  return std::nullopt;
}

// What each node of the job must have.
NodeShape least_node(const SizedJob& job) {
  const Request& request = job.request;
  // With --ntasks, --ntasks-per-node is only a maximum.
  const std::uint64_t tasks = request.tasks || job.options.has("overcommit") ? 1 : request.tasks_per_node.value_or(1);
  const std::uint64_t gpus = std::max<std::uint64_t>(
      {request.gpus_per_node.value_or(0), tasks * request.gpus_per_task.value_or(0), request.gpus ? 1U : 0U,
       divide_up<std::uint64_t>(request.gpus.value_or(0), most_nodes(job))});
  const std::uint64_t cpus =
      std::max(tasks * request.cpus_per_task.value_or(1), gpus * request.cpus_per_gpu.value_or(0));
  const auto times = [](std::optional<Bytes> size, std::uint64_t count) {
    return std::min(size.value_or(0), largest_size) * std::min<std::uint64_t>(count, largest_count);
  };
  return {
      cpus,
      std::max({request.memory.value_or(0), times(request.memory_per_cpu, cpus), times(request.memory_per_gpu, gpus)}),
      gpus};
}

std::optional<Misfit> past_largest_node(const NodeShape& need, const NodeCounts& nodes) {
  NodeShape most{0, 0, 0};
  for (const auto& [node, count] : nodes) {
    most = {std::max(most.cpus, node.cpus), std::max(most.memory, node.memory), std::max(most.gpus, node.gpus)};
  }
  if (need.gpus > most.gpus) {
    return Misfit{{"gpus-per-node", "gres", "gpus-per-task", "gpus"},
                  format("it needs {} GPUs on a node, and the most is {}", need.gpus, most.gpus)};
  }
  if (need.cpus > most.cpus) {
    return Misfit{{"cpus-per-task", "cpus-per-gpu", "ntasks-per-node"},
                  format("it needs {} CPUs on a node, and the most is {}", need.cpus, most.cpus)};
  }
  if (need.memory <= most.memory) return std::nullopt;
  return Misfit{{"mem", "mem-per-cpu", "mem-per-gpu"},
                format("it needs {}M on a node, and the most is {}M", need.memory / mebibyte, most.memory / mebibyte)};
}

std::optional<Misfit> past_nodes(const SizedJob& job, const NodeCounts& nodes, bool counts_memory) {
  if (nodes.empty()) return Misfit{{"partition"}, "it has no nodes"};
  const Request& request = job.request;
  const NodeShape need = least_node(job);
  if (auto misfit = past_largest_node(need, nodes)) return misfit;

  std::map<std::uint64_t, std::uint64_t, std::greater<>> nodes_by_tasks;
  std::uint64_t usable = 0;
  for (const auto& [node, count] : nodes) {
    if (node.cpus < need.cpus || node.memory < need.memory || node.gpus < need.gpus) continue;
    std::uint64_t cpus = node.cpus;
    if (counts_memory && request.memory_per_cpu > 0U) cpus = std::min(cpus, node.memory / *request.memory_per_cpu);
    nodes_by_tasks[cpus / request.cpus_per_task.value_or(1)] += count;
    usable += count;
  }
  if (usable < request.nodes.value_or(1)) {
    return Misfit{{"nodes", "mem", "mem-per-cpu", "mem-per-gpu", "cpus-per-task", "gres"},
                  format("{} of its nodes are large enough, and the job needs {}", usable, request.nodes.value_or(1))};
  }
  std::uint64_t room = 0;
  std::uint64_t left = most_nodes(job);
  for (const auto& [tasks, count] : nodes_by_tasks) {
    room += tasks * std::min(count, left);
    left -= std::min(count, left);
  }
  if (request.tasks.value_or(0) <= room || job.options.has("overcommit")) return std::nullopt;
  return Misfit{{"ntasks"}, format("there is room for {} of the {} tasks", room, *request.tasks)};
}

// With no --partition: the default one, unless a submit plugin or the command line may choose another.
std::vector<const Partition*> unnamed_partitions(const Site& site) {
  std::vector<const Partition*> all;
  const Partition* chosen = nullptr;
  for (const Partition& partition : site.partitions) {
    all.push_back(&partition);
    if (partition.record->settings.is_on("Default")) chosen = &partition;
  }
  return chosen != nullptr && !site.slurm.settings.has("JobSubmitPlugins") ? std::vector{chosen} : all;
}

std::vector<const Partition*> named_partitions(const SlurmOption& option, const Site& site, Findings& findings) {
  std::map<std::string_view, const Partition*> by_name;
  std::vector<std::string_view> known;
  for (const Partition& partition : site.partitions) by_name[known.emplace_back(partition.name())] = &partition;
  std::vector<const Partition*> named;
  for (const std::string_view name : split(*option.value, ',')) {
    if (const auto found = by_name.find(name); found != by_name.end()) {
      if (found->second != nullptr) named.push_back(std::exchange(found->second, nullptr));
    } else if (!name.empty()) {
      if (mentions(name, '$')) return {};
      findings.add(Rule::does_not_fit, option.place, format("the site has no partition {}", quote(name)),
                   suggest(name, known, "`sinfo` lists the partitions"));
      return {};
    }
  }
  return named;
}

void check_array_size(const SlurmOptions& options, const Site& site, Findings& findings) {
  const SlurmOption* array = options.find("array");
  const double size = site.slurm.settings.number("MaxArraySize").value_or(1001);
  if (array == nullptr || static_cast<double>(slurm_last_array_index(*array->value).value_or(0)) < size) return;
  findings.add(Rule::does_not_fit, array->place, format("array indexes must be below MaxArraySize={}", size),
               "split the array, and add an offset in the script");
}

// "gpu:a100:2" is "gpu:a100", and "gpu:2" is "gpu".
std::string resource_name(std::string_view request) {
  if (request.starts_with("gres/") || request.starts_with("gres:")) request.remove_prefix(5);
  const std::size_t last = request.find_last_of(":=");
  const std::string_view end = request.substr(last + 1);
  const std::size_t digits = end.find_first_not_of("0123456789");
  const bool is_count = digits != 0 && (digits == std::string_view::npos ||
                                        end.find_first_not_of("kKmMgGtTpPiB", digits) == std::string_view::npos);
  return std::string(is_count ? request.substr(0, last) : request);
}

// The first node, feature or generic resource in the option that the site does not have.
std::optional<std::string> unknown_name(const SlurmOption& option, const Site& site) {
  std::string value = option.value.value_or("");
  if (mentions(value, '$')) return std::nullopt;
  if ((option.name == "nodelist" || option.name == "exclude") && value.find_first_of("/{") == std::string::npos &&
      !site.shape_of.contains("localhost") &&
      std::ranges::count(site.slurm.records, Section::node_set, &ConfRecord::section) == 0) {
    for (const std::string& name : expand_hostlist(value).value_or({})) {
      if (!site.shape_of.contains(name)) return "node " + quote(name);
    }
  } else if (option.name == "constraint" && !site.slurm.settings.has("NodeFeaturesPlugins")) {
    std::ranges::replace_if(
        value, [](char c) { return mentions("&|[]()", c); }, ',');
    for (std::string_view item : split(value, ',')) {
      const std::string_view feature = take_until(item, '*');
      if (!feature.empty() && !site.features.contains(feature)) return "feature " + quote(feature);
    }
  } else if (option.name == "gres" || option.name.starts_with("gpus")) {
    for (const std::string_view item : split(value, ',')) {
      const std::string name = resource_name(format("{}{}", option.name == "gres" ? "" : "gpu:", item));
      if (name != "none" && !item.ends_with(":0") && item != "0" && !site.resources.contains(name))
        return "generic resource " + quote(name);
    }
  }
  return std::nullopt;
}

bool report_unknown_name(const SlurmOptions& options, const Site& site, Findings& findings) {
  // A submit plugin may translate names.
  if (!site.knows_all_nodes() || site.has_damaged_nodes || site.slurm.settings.has("JobSubmitPlugins")) return false;
  for (const std::string_view name :
       {"nodelist", "exclude", "constraint", "gres", "gpus", "gpus-per-node", "gpus-per-task"}) {
    const SlurmOption* option = options.find(name);
    const auto unknown = option != nullptr ? unknown_name(*option, site) : std::nullopt;
    if (!unknown) continue;
    findings.add(Rule::does_not_fit, option->place, "the site has no " + *unknown,
                 "`sinfo -o '%N %f %G'` lists what it has");
    return true;
  }
  return false;
}

}  // namespace

void check_fit(const SizedJob& job, const Site& site, Findings& findings) {
  if (!site.slurm.complete || job.options.has_any("clusters cluster")) return;
  check_array_size(job.options, site, findings);
  if (report_unknown_name(job.options, site, findings)) return;
  const SlurmOption* named = job.options.find("partition");
  const auto partitions = named != nullptr ? named_partitions(*named, site, findings) : unnamed_partitions(site);
  std::optional<Misfit> first;
  for (const Partition* partition : partitions) {
    auto misfit = past_limits(job, *partition, site);
    if (!misfit && site.knows_all_nodes()) {
      misfit =
          past_nodes(job, partition->nodes ? *partition->nodes : site.nodes, site.reserves_memory(findings.target()));
    }
    if (!misfit) return;
    if (!first) first = std::move(misfit);
  }
  if (!first) return;
  const auto blamed = std::ranges::find_if(first->options, [&](auto name) { return job.options.has(name); });
  const Place& place = blamed != first->options.end() ? job.options.find(*blamed)->place : job.pool;
  if (!place.source) return;  // a job that asks for nothing, at a site with no nodes
  findings.add(Rule::does_not_fit, place,
               format("the job does not fit partition {}{}: {}", quote(partitions.front()->name()),
                      partitions.size() > 1 ? ", or any other" : "", first->message),
               "ask for less, or for another partition");
}

}  // namespace seval

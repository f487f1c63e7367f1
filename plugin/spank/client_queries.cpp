#include "spank/client_queries.hpp"

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <algorithm>
#include <memory>

#include "core/text.hpp"
#include "spank/slurm.hpp"

namespace seval {
namespace {

template <class Visit>
Status visit_partitions(std::string_view wanted, Visit visit) {
  partition_info_msg_t* reply = nullptr;
  if (slurm_load_partitions(0, &reply, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS) return controller_error();
  const std::unique_ptr<partition_info_msg_t, void (*)(partition_info_msg_t*)> owner(reply,
                                                                                     slurm_free_partition_info_msg);
  const auto listed = split(wanted, ',');
  for (const auto& partition : std::span(reply->partition_array, reply->record_count)) {
    const bool chosen = listed.empty() ? (partition.flags & PART_FLAG_DEFAULT) != 0
                                       : std::find(listed.begin(), listed.end(), partition.name) != listed.end();
    if (chosen) visit(partition);
  }
  return {};
}

}  // namespace

Result<Count> threads_per_core_in(std::string_view partitions) {
  node_info_msg_t* reply = nullptr;
  if (slurm_load_node(0, &reply, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS) return controller_error();
  const std::unique_ptr<node_info_msg_t, void (*)(node_info_msg_t*)> owner(reply, slurm_free_node_info_msg);
  const std::span nodes(reply->node_array, reply->record_count);
  Count most = 1;
  const auto visited = visit_partitions(partitions, [&](const partition_info_t& partition) {
    for (const int32_t* range = partition.node_inx; range != nullptr && range[0] >= 0; range += 2) {
      for (auto index = static_cast<std::size_t>(range[0]);
           index < nodes.size() && std::cmp_less_equal(index, range[1]); ++index) {
        // Not `threads`: a site may count each core as one CPU.
        most = std::max(most, nodes[index].cpus / std::max(Count{nodes[index].sockets} * nodes[index].cores, 1U));
      }
    }
  });
  return visited ? Result<Count>(most) : visited.error();
}

Result<Seconds> default_time_limit_in(std::string_view partitions) {
  Count minutes = 0;
  const auto visited = visit_partitions(partitions, [&](const partition_info_t& partition) {
    minutes = std::max(minutes, partition.default_time == NO_VAL ? partition.max_time : partition.default_time);
  });
  if (!visited) return visited.error();
  return minutes == INFINITE ? 0 : Seconds{minutes} * 60;
}

std::optional<Count> count_hosts(const std::string& list) {
  auto* hosts = slurm_hostlist_create(list.c_str());
  if (hosts == nullptr) return std::nullopt;
  slurm_hostlist_uniq(hosts);
  const int count = slurm_hostlist_count(hosts);
  slurm_hostlist_destroy(hosts);
  return count > 0 ? std::optional(static_cast<Count>(count)) : std::nullopt;
}

}  // namespace seval

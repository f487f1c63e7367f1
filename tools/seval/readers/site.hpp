// What a site's slurm.conf and cgroup.conf add up to: its nodes, its partitions and its plugins.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/units.hpp"
#include "seval/readers/conf.hpp"
#include "seval/readers/plugstack.hpp"

namespace seval {

// What one node has for jobs. A value that is not known is too large to matter.
struct NodeShape {
  std::uint64_t cpus = 1;
  Bytes memory = 0;
  std::uint64_t gpus = 0;

  bool operator<(const NodeShape& other) const {
    return std::tie(cpus, memory, gpus) < std::tie(other.cpus, other.memory, other.gpus);
  }
};

using NodeCounts = std::map<NodeShape, std::uint64_t>;

struct Partition {
  const ConfRecord* record = nullptr;
  std::optional<NodeCounts> nodes{};  // empty if it may have any node of the site

  const std::string& name() const { return record->name.value; }
};

// Its parts point into each other, so it stays where it was made.
struct Site {
  Site() = default;
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;

  Conf slurm;
  std::optional<Conf> cgroup;
  Plugstack plugstack;
  NodeCounts nodes;
  std::unordered_map<std::string, NodeShape> shape_of;  // by node name
  std::set<std::string, std::less<>> features;
  std::set<std::string, std::less<>> resources;  // such as "gpu" and "gpu:a100"
  std::vector<Partition> partitions;
  bool has_damaged_nodes = false;

  // Whether `key` (TaskPlugin, SelectType and so on) lists the plugin `name`, with or without its "type/".
  bool uses(std::string_view key, std::string_view name) const;
  // Whether the scheduler counts memory. An unset SelectType is taken as the newest target release takes it.
  bool reserves_memory(Releases target) const;
  bool allocates_whole_nodes(Releases target) const;
  // False where an include is missing, or nodes may join at run time.
  bool knows_all_nodes() const;
};

// Reads slurm.conf, and the cgroup.conf and plugstack.conf that Slurm would read with it.
std::unique_ptr<Site> read_site(const SourcePtr& slurm_conf, Findings& findings);
// Reads a file that some slurm.conf includes, such as a list of nodes.
std::unique_ptr<Site> read_site_part(const SourcePtr& source, Findings& findings);

}  // namespace seval

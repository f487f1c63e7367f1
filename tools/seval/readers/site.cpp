#include "seval/readers/site.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/request.hpp"
#include "core/text.hpp"
#include "seval/readers/hostlist.hpp"
#include "seval/readers/includes.hpp"

namespace seval {
namespace {

constexpr std::size_t max_listed_names = 16 * max_hosts;

std::uint64_t whole_number(const ConfSettings& settings, std::string_view key, std::uint64_t otherwise) {
  const std::optional<double> number = settings.number(key);
  return number && *number >= 1 ? static_cast<std::uint64_t>(std::min(*number, 1e12)) : otherwise;
}

NodeShape describe_node(const ConfRecord& record) {
  if (record.damaged) return {largest_count, largest_size, largest_count};
  const ConfSettings& settings = record.settings;
  const auto factor = [&](std::string_view key, std::uint64_t otherwise) {
    return std::min<std::uint64_t>(whole_number(settings, key, otherwise), UINT16_MAX);
  };
  const std::uint64_t sockets = factor("Sockets", factor("Boards", 1) * factor("SocketsPerBoard", 1));
  const bool memory_is_known = !settings.has("RealMemory") || settings.number("RealMemory");
  const std::uint64_t real = whole_number(settings, "RealMemory", 1);
  const std::uint64_t kept = whole_number(settings, "MemSpecLimit", 0);
  return {.cpus = factor("CPUs", factor("Procs", sockets * factor("CoresPerSocket", 1) * factor("ThreadsPerCore", 1))),
          .memory = memory_is_known ? (kept < real ? real - kept : real) * mebibyte : largest_size,
          .gpus = count_gpus(settings.text("Gres"))};
}

// Works out which nodes there are, and which of them each partition has.
class Layout {
 public:
  Layout(Site& site, Findings& findings) : site_(&site), findings_(&findings) {}

  void build() {
    for (const ConfRecord& record : site_->slurm.records) {
      if (record.section == Section::node) add_nodes(record);
      if (record.section == Section::node_set) node_sets_.insert(record.name.value);
    }
    for (const ConfRecord& record : site_->slurm.records) {
      if (record.section == Section::partition) add_partition(record);
    }
  }

 private:
  std::vector<std::string> expand(const ConfSetting& setting, std::string_view list) {
    if (gave_up_) return {};
    Result<std::vector<std::string>> names = expand_hostlist(list);
    if (names) listed_ += names->size();
    if (names && listed_ <= max_listed_names && site_->shape_of.size() <= max_hosts) return std::move(*names);
    // One list past the limit can take as long as the limit allows, so do not try a file full of them.
    gave_up_ = names || mentions(names.error().message, "limit");
    site_->slurm.complete = false;
    findings_->add(gave_up_ ? Rule::input_limit : Rule::bad_node_list, setting.place,
                   names ? format("the site is past the limit of {} nodes, or of {} names in all its lists", max_hosts,
                                  max_listed_names)
                         : format("cannot read the host list {}: {}", quote(setting.value), names.error().message),
                   "write a list such as node[01-16,20]");
    return {};
  }

  void add_nodes(const ConfRecord& record) {
    const NodeShape shape = describe_node(record);
    for (const char* key : {"Feature", "Features"}) {
      for (const std::string_view feature : split(record.settings.text(key), ',')) site_->features.emplace(feature);
    }
    for (const std::string_view resource : split(record.settings.text("Gres"), ',')) {
      const std::size_t name_end = resource.find(':');
      site_->resources.emplace(resource.substr(0, name_end));
      site_->resources.emplace(resource.substr(0, resource.find(':', name_end + 1)));
    }
    if (record.damaged) site_->has_damaged_nodes = true;
    bool reported = false;
    for (const std::string& name : expand(record.name, record.name.value)) {
      ++site_->nodes[shape];
      if (site_->shape_of.emplace(name, shape).second || std::exchange(reported, true)) continue;
      findings_->add(Rule::bad_node_list, record.name.place, format("the node {} is defined twice", quote(name)),
                     "keep one definition");
    }
  }

  void add_partition(const ConfRecord& record) {
    if (!partition_names_.insert(record.name.value).second) {
      findings_->add(Rule::bad_node_list, record.name.place,
                     format("the partition {} is defined twice", quote(record.name.value)), "keep one definition");
    }
    NodeCounts counts;
    bool may_have_any = record.damaged;
    bool reported = false;
    const ConfSetting* nodes = record.settings.find("Nodes");
    for (const std::string& name : nodes != nullptr ? expand(*nodes, nodes->value) : std::vector<std::string>()) {
      if (const auto found = site_->shape_of.find(name); found != site_->shape_of.end()) {
        ++counts[found->second];
        continue;
      }
      may_have_any = true;
      // Slurm takes "localhost" as the controller's own name.
      if (equal_ignoring_case(name, "ALL") || node_sets_.contains(name) || name == "localhost" ||
          site_->shape_of.contains("localhost") || mentions(name, '{') || !site_->knows_all_nodes() ||
          std::exchange(reported, true)) {
        continue;
      }
      findings_->add(Rule::bad_node_list, nodes->place, format("no NodeName line defines the node {}", quote(name)),
                     "define it, or take it out of the partition");
    }
    site_->partitions.push_back({&record, may_have_any ? std::nullopt : std::optional(std::move(counts))});
  }

  Site* site_;
  Findings* findings_;

  std::set<std::string_view> node_sets_;
  std::set<std::string_view> partition_names_;
  std::size_t listed_ = 0;
  bool gave_up_ = false;
};

}  // namespace

bool Site::uses(std::string_view key, std::string_view name) const {
  return std::ranges::any_of(split(slurm.settings.text(key), ','),
                             [&](std::string_view plugin) { return base_name(plugin) == name; });
}

bool Site::allocates_whole_nodes(Releases target) const {
  return slurm.settings.has("SelectType") ? uses("SelectType", "linear") : target.within(until(2302));
}

bool Site::reserves_memory(Releases target) const {
  const ConfSetting* parameters = slurm.settings.find("SelectTypeParameters");
  if (parameters == nullptr) return !allocates_whole_nodes(target);  // cons_tres defaults to CR_Core_Memory
  return mentions(lowercase(parameters->value), "_memory");
}

bool Site::knows_all_nodes() const { return slurm.complete && !slurm.settings.has("MaxNodeCount"); }

std::unique_ptr<Site> read_site(const SourcePtr& slurm_conf, Findings& findings) {
  auto site = std::make_unique<Site>();
  site->slurm = read_conf(slurm_conf, Section::slurm, findings);
  Layout(*site, findings).build();

  const auto read_if_there = [&](const std::string& path) { return file_exists(path) ? findings.read(path) : nullptr; };
  if (const SourcePtr cgroup = read_if_there(beside(slurm_conf->path(), "cgroup.conf"))) {
    site->cgroup = read_conf(cgroup, Section::cgroup, findings);
  }
  const std::string_view named = site->slurm.settings.text("PlugStackConfig");
  const std::string path = named.starts_with('/')
                               ? Includes(slurm_conf, findings).locate(std::string(named))
                               : beside(slurm_conf->path(), named.empty() ? "plugstack.conf" : named);
  if (const SourcePtr plugstack = read_if_there(path)) site->plugstack = read_plugstack(plugstack, findings);
  return site;
}

std::unique_ptr<Site> read_site_part(const SourcePtr& source, Findings& findings) {
  auto site = std::make_unique<Site>();
  site->slurm = read_conf(source, Section::slurm, findings);
  site->slurm.complete = false;
  Layout(*site, findings).build();
  return site;
}

}  // namespace seval

// Whether a site reserves memory, enforces it, and leaves some for the system.
#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "seval/lint/site_rules.hpp"

namespace seval {
namespace {

bool cgroups_disabled(const Conf& cgroup) { return cgroup.settings.text("CgroupPlugin") == "disabled"; }

void report_disabled_cgroups(const Conf& cgroup, Findings& findings) {
  findings.add(
      Rule::memory_not_enforced, cgroup.place_of("CgroupPlugin"), "no memory limit is enforced: cgroups are disabled",
      "remove this line, set ConstrainRAMSpace=yes and ConstrainSwapSpace=yes, and have task/cgroup in TaskPlugin");
}

// ConstrainSwapSpace alone also limits RAM, to the size that was asked for.
bool constrains_memory(const Conf& cgroup) {
  return !cgroups_disabled(cgroup) &&
         (cgroup.settings.is_on("ConstrainRAMSpace") || cgroup.settings.is_on("ConstrainSwapSpace"));
}

void report_unenforced(const Site& site, Findings& findings) {
  const auto report = [&](const Place& place, std::string_view cause, const char* fix) {
    findings.add(Rule::memory_not_enforced, place, format("no memory limit is enforced: {}", cause), fix);
  };
  const Place task_plugin = site.slurm.place_of("TaskPlugin");
  if (site.cgroup && cgroups_disabled(*site.cgroup)) {
    report_disabled_cgroups(*site.cgroup, findings);
  } else if (site.cgroup && constrains_memory(*site.cgroup)) {
    report(task_plugin, "the Constrain keys of cgroup.conf do nothing without task/cgroup",
           "add task/cgroup to TaskPlugin");
  } else if (!site.uses("TaskPlugin", "cgroup")) {
    report(task_plugin, "TaskPlugin has no task/cgroup",
           "add it, with ConstrainRAMSpace=yes and ConstrainSwapSpace=yes in cgroup.conf");
  } else if (site.cgroup) {
    report(site.cgroup->place_of("ConstrainRAMSpace"), "ConstrainRAMSpace is off",
           "set ConstrainRAMSpace=yes and ConstrainSwapSpace=yes");
  } else {
    report(task_plugin, "there is no cgroup.conf, and ConstrainRAMSpace is off by default",
           "add a cgroup.conf with ConstrainRAMSpace=yes and ConstrainSwapSpace=yes");
  }
}

void check_enforcement(const Site& site, bool cgroup_unknown, Findings& findings) {
  const bool has_task_plugin = site.uses("TaskPlugin", "cgroup");
  const bool by_kernel = has_task_plugin && site.cgroup && constrains_memory(*site.cgroup);
  const bool wants_polling = site.slurm.settings.has_item("JobAcctGatherParams", "OverMemoryKill");
  const bool polls =
      wants_polling && (site.uses("JobAcctGatherType", "linux") || site.uses("JobAcctGatherType", "cgroup"));
  const Place polling = site.slurm.place_of("JobAcctGatherParams");
  if (by_kernel && wants_polling) {
    findings.add(Rule::fatal_combination, polling, "slurmd exits: OverMemoryKill and cgroup memory limits are both on",
                 "remove OverMemoryKill");
  } else if (by_kernel || !site.slurm.complete || (has_task_plugin && site.cgroup && !site.cgroup->complete)) {
    return;
  } else if (has_task_plugin && !site.cgroup && cgroup_unknown) {
    findings.add(Rule::not_checked, site.slurm.place_of("TaskPlugin"),
                 "there is no cgroup.conf beside this file, so whether memory is enforced is not known",
                 "lint the folder that holds both");
  } else if (polls) {
    findings.add(Rule::memory_polled, polling, "memory limits are enforced only by sampling",
                 "replace OverMemoryKill with task/cgroup and ConstrainRAMSpace=yes");
  } else {
    report_unenforced(site, findings);
  }
}

void check_reservation(const Site& site, Findings& findings) {
  const auto has_default = [](const ConfSettings& settings) {
    return settings.number("DefMemPerCPU") > 0 || settings.number("DefMemPerNode") > 0 ||
           settings.number("DefMemPerGPU") > 0;
  };
  const Place place = site.slurm.place_of("SelectTypeParameters SelectType");
  const bool whole_nodes = site.allocates_whole_nodes(findings.target());
  if (!site.reserves_memory(findings.target())) {
    findings.add(Rule::memory_not_reserved, place,
                 whole_nodes ? "the scheduler does not count memory, so --mem is no limit and only picks nodes"
                             : "the scheduler does not count memory, so jobs on one node can ask for more than it has",
                 whole_nodes ? "set SelectTypeParameters=CR_Memory" : "set SelectTypeParameters=CR_Core_Memory");
    return;
  }
  for (const Partition& partition : site.partitions) {
    const ConfSetting* own = partition.record->settings.find("SelectTypeParameters");
    if (own == nullptr || mentions(lowercase(own->value), "_memory") || whole_nodes ||
        site.slurm.settings.has_item("SelectTypeParameters", "CR_CPU_Memory")) {
      continue;
    }
    findings.add(
        Rule::memory_not_reserved, own->place,
        format("this replaces the site's value, so the scheduler does not count memory in {}", quote(partition.name())),
        "add _Memory to it");
  }
  for (const Partition& partition : site.partitions) {
    if (!whole_nodes && !has_default(site.slurm.settings) && !has_default(partition.record->settings)) {
      findings.add(
          Rule::no_default_memory, partition.record->name.place,
          format("a job in {} that names no memory size takes all of its nodes' memory", quote(partition.name())),
          "set DefMemPerCPU");
      return;
    }
  }
}

void check_node_memory(const Site& site, Findings& findings) {
  std::vector<const ConfRecord*> without_room;
  for (const ConfRecord& node : site.slurm.records) {
    if (node.section != Section::node || node.damaged) continue;
    const std::optional<double> kept = node.settings.number("MemSpecLimit");
    if (!node.settings.has("RealMemory")) {
      findings.add(Rule::real_memory_missing, node.name.place,
                   format("{} has no RealMemory, so Slurm gives it 1 MB", quote(node.name.value)),
                   "add the RealMemory that `slurmd -C` prints on the node");
    } else if (!node.settings.number("RealMemory")) {
      continue;
    } else if (kept >= node.settings.number("RealMemory")) {
      findings.add(Rule::ignored_setting, node.settings.find("MemSpecLimit")->place,
                   "Slurm ignores a MemSpecLimit that is not below RealMemory",
                   "give the megabytes to keep for the system, not those for jobs");
    } else if (kept.value_or(0) == 0) {
      without_room.push_back(&node);
    }
  }
  if (without_room.empty() || !site.reserves_memory(findings.target())) return;
  const ConfRecord& first = *without_room.front();
  findings.add(Rule::no_system_memory, first.name.place,
               format("jobs may take all of RealMemory on {}{}; if that is all the RAM, none is left for the system",
                      quote(first.name.value),
                      without_room.size() > 1 ? format(" and {} more node lines", without_room.size() - 1) : ""),
               "add MemSpecLimit, the megabytes to keep back");
}

}  // namespace

void check_memory(const Site& site, bool cgroup_unknown, Findings& findings) {
  check_enforcement(site, cgroup_unknown, findings);
  if (site.slurm.settings.number("VSizeFactor") > 0) {
    findings.add(Rule::limit_below_request, site.slurm.place_of("VSizeFactor"),
                 "this limits address space, so programs that map more than they use fail early", "remove VSizeFactor");
  }
  if (!site.slurm.complete) return;
  check_reservation(site, findings);
  check_node_memory(site, findings);
}

void check_lone_cgroup(const Conf& cgroup, Findings& findings) {
  if (!cgroup.complete || constrains_memory(cgroup)) return;
  if (cgroups_disabled(cgroup)) return report_disabled_cgroups(cgroup, findings);
  findings.add(Rule::memory_not_enforced, cgroup.place_of("ConstrainRAMSpace"),
               "with this file, the kernel enforces no memory limit",
               "set ConstrainRAMSpace=yes and ConstrainSwapSpace=yes, with task/cgroup in slurm.conf's TaskPlugin");
}

void check_cgroup_settings(const Conf& cgroup, Findings& findings) {
  const ConfSettings& settings = cgroup.settings;
  constexpr std::array<std::string_view, 4> plugins{"autodetect", "cgroup/v1", "cgroup/v2", "disabled"};
  if (const ConfSetting* plugin = settings.find("CgroupPlugin")) {
    if (plugin->value == "disabled") {
      findings.require(since(2405), Rule::bad_value, plugin->place, "CgroupPlugin=disabled", "");
    } else if (std::ranges::count(plugins, plugin->value) == 0) {
      findings.add(Rule::bad_value, plugin->place, format("Slurm has no cgroup plugin {}", quote(plugin->value)),
                   suggest(plugin->value, plugins, "write autodetect, cgroup/v1 or cgroup/v2"));
    }
  }
  if (!cgroup.complete || !constrains_memory(cgroup)) return;

  const bool never_swaps = settings.number("MemorySwappiness") == 0 && settings.text("CgroupPlugin") == "cgroup/v1";
  if (!settings.is_on("ConstrainSwapSpace") && !never_swaps) {
    findings.add(Rule::swap_hides_limit, cgroup.place_of("ConstrainSwapSpace AllowedSwapSpace ConstrainRAMSpace"),
                 format("on a node with swap, a job at its memory limit swaps instead of ending{}",
                        settings.has("AllowedSwapSpace") ? "; AllowedSwapSpace has no effect alone" : ""),
                 "set ConstrainSwapSpace=yes");
  } else if (settings.is_on("ConstrainSwapSpace") && settings.number("AllowedSwapSpace") > 0) {
    findings.add(Rule::limit_above_request, cgroup.place_of("AllowedSwapSpace"),
                 format("a job may pass its memory limit by {}%, into swap", settings.text("AllowedSwapSpace")),
                 "set AllowedSwapSpace=0");
  }
  const double allowed = settings.is_on("ConstrainRAMSpace") ? settings.number("AllowedRAMSpace").value_or(100) : 100;
  if (allowed != 100) {
    findings.add(allowed > 100 ? Rule::limit_above_request : Rule::limit_below_request,
                 cgroup.place_of("AllowedRAMSpace"),
                 format("a job's RAM limit is {}% of what is reserved for it", settings.text("AllowedRAMSpace")),
                 "set AllowedRAMSpace=100");
  }
  if (settings.number("MaxRAMPercent").value_or(100) < 90) {
    findings.add(
        Rule::limit_below_request, cgroup.place_of("MaxRAMPercent"),
        format("no job gets more than {}% of a node's RAM, whatever it reserved", settings.text("MaxRAMPercent")),
        "keep memory for the system with MemSpecLimit instead");
  }
}

}  // namespace seval

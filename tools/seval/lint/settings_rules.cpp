// Values and combinations in slurm.conf that Slurm refuses or drops.
#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "seval/lint/site_rules.hpp"

namespace seval {
namespace {

struct Choices {
  std::string_view key;
  Releases accepted;
  std::string_view words;
  std::string_view instead = "remove it";
};

// Sites build select, task and proctrack plugins of their own, so for those only a near miss is an error.
constexpr auto plugin_choices = std::to_array<Choices>({
    {"SelectType", {}, "select/cons_tres select/linear"},
    {"SelectType", until(2302), "select/cons_res", "write select/cons_tres"},
    {"TaskPlugin", {}, "task/affinity task/cgroup task/none"},
    {"ProctrackType", {}, "proctrack/cgroup proctrack/linuxproc proctrack/pgid"},
    {"JobAcctGatherType", {}, "jobacct_gather/cgroup jobacct_gather/linux jobacct_gather/none"},
});

constexpr std::string_view log_levels = "quiet fatal error info verbose debug debug2 debug3 debug4 debug5";

constexpr auto parameter_choices = std::to_array<Choices>({
    {"SelectTypeParameters",
     {},
     "CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory CR_Memory CR_ONE_TASK_PER_CORE "
     "CR_CORE_DEFAULT_DIST_BLOCK CR_LLN CR_PACK_NODES"},
    {"SelectTypeParameters", until(2311), "other_cons_res other_cons_tres"},
    {"SelectTypeParameters", since(2311),
     "LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ ENFORCE_BINDING_GRES ONE_TASK_PER_SHARING_GRES"},
    {"SelectTypeParameters", since(2605), "CR_NO_DIST_TOPO_BLOCK"},
    {"TaskPluginParam", {}, "None Sockets Cores Threads Verbose Autobind SlurmdOffSpec"},
    {"TaskPluginParam", since(2411), "OOMKillStep"},
    {"TaskPluginParam", since(2505), "SlurmdSpecOverride"},
    {"PrologFlags", {}, "Alloc Contain DeferBatch NoHold Serial X11"},
    {"PrologFlags", since(2302), "ForceRequeueOnFail RunInJob"},
    {"PreemptMode", {}, "OFF CANCEL GANG REQUEUE SUSPEND WITHIN ON CLUSTER"},
    {"PreemptMode", since(2505), "PRIORITY"},
    {"EnforcePartLimits", {}, "ALL ANY NO YES UP DOWN TRUE FALSE 0 1"},
    {"AccountingStorageEnforce", {}, "all associations limits nojobs nosteps qos safe wckeys 1 2"},
    {"SlurmctldDebug", {}, log_levels},
    {"SlurmdDebug", {}, log_levels},
    {"State", {}, "UP DOWN DRAIN INACTIVE"},
    {"OverSubscribe", {}, "NO YES FORCE EXCLUSIVE"},
});

void check_choice(const ConfSetting& setting, std::string_view item, bool is_plugin, Findings& findings) {
  std::vector<std::string_view> known;
  for (const Choices& choices : is_plugin ? std::span<const Choices>(plugin_choices) : parameter_choices) {
    if (choices.key != setting.key) continue;
    for (const std::string_view word : split(choices.words, ' ')) {
      known.push_back(word);
      if (is_plugin ? item != word && item != base_name(word) : !equal_ignoring_case(item, word)) continue;
      findings.require(choices.accepted, Rule::bad_value, setting.place, word, std::string(choices.instead));
      return;
    }
  }
  if (known.empty() || (is_plugin && !nearest(item, known))) return;
  findings.add(Rule::bad_value, setting.place, format("Slurm refuses {} in {}", quote(item), setting.key),
               suggest(item, known, "remove it"));
}

void check_choices(const ConfSettings& settings, Findings& findings) {
  for (const ConfSetting& setting : settings.all) {
    const bool is_plugin = std::ranges::count(plugin_choices, setting.key, &Choices::key) > 0;
    if (!is_plugin && std::ranges::count(parameter_choices, setting.key, &Choices::key) == 0) continue;
    for (const std::string_view item : split(setting.value, ',')) {
      if (findings.full(setting.place.source)) return;
      if (item.empty() || (setting.key.ends_with("Debug") && to_integer<int>(item))) continue;
      check_choice(setting, item.substr(0, item.find_first_of("=:")), is_plugin, findings);
    }
  }
}

void check_exclusive_pairs(const ConfSettings& settings, Findings& findings) {
  for (const std::string_view start : {"DefMemPer", "MaxMemPer"}) {
    const ConfSetting* per_cpu = settings.find(format("{}CPU", start));
    const ConfSetting* per_node = settings.find(format("{}Node", start));
    if (per_cpu == nullptr || per_node == nullptr) continue;
    findings.add(Rule::ignored_setting, per_cpu->place,
                 format("Slurm ignores {} because {} is set", per_cpu->key, per_node->key), "keep one of them");
  }
}

void check_times(const ConfSettings& settings, Findings& findings) {
  for (const std::string_view key :
       {"MaxTime", "DefaultTime", "PriorityDecayHalfLife", "PriorityMaxAge", "PriorityCalcPeriod"}) {
    const ConfSetting* setting = settings.find(key);
    if (setting == nullptr || parse_slurm_time(setting->value)) continue;
    findings.add(Rule::bad_value, setting->place, format("Slurm refuses {} for {}", quote(setting->value), key),
                 "write minutes, H:M:S or D-H:M:S");
  }
}

void check_partition(const ConfRecord& partition, Findings& findings) {
  ConfSettings own;  // a partition's own value replaces the DEFAULT line's, of either kind
  for (const ConfSetting& setting : partition.settings.all) {
    if (setting.place.source == partition.name.place.source && setting.place.line >= partition.name.place.line) {
      own.all.push_back(setting);
    }
  }
  check_exclusive_pairs(own, findings);
  check_choices(partition.settings, findings);
  check_times(partition.settings, findings);
  const ConfSetting* unit = partition.settings.find("SelectTypeParameters");
  if (unit == nullptr || lowercase(unit->value).starts_with("cr_core") ||
      lowercase(unit->value).starts_with("cr_socket"))
    return;
  findings.add(Rule::bad_value, unit->place, format("Slurm refuses {} for a partition", quote(unit->value)),
               "write CR_Core_Memory or CR_Socket_Memory");
}

void check_fast_schedule(const ConfSettings& settings, Findings& findings) {
  const ConfSetting* setting = settings.find("FastSchedule");
  if (setting == nullptr) return;
  if (settings.number("FastSchedule") == 1) {
    findings.add(Rule::obsolete_key, setting->place, "Slurm ignores FastSchedule=1", "remove it");
  } else {
    findings.add(Rule::unknown_key, setting->place,
                 "FastSchedule has been removed, and slurmctld does not start with it",
                 "remove it; SlurmdParameters=config_overrides replaces FastSchedule=2");
  }
}

void check_combinations(const Site& site, Findings& findings) {
  const ConfSettings& settings = site.slurm.settings;
  const auto fatal_if = [&](bool condition, std::string_view key, const char* message, const char* fix) {
    if (condition && settings.has(key)) findings.add(Rule::fatal_combination, site.slurm.place_of(key), message, fix);
  };
  const auto count_items = [&](std::string_view key, std::string_view items) {
    return std::ranges::count_if(split(items, ' '), [&](auto item) { return settings.has_item(key, item); });
  };
  const auto count_units = [&](std::string_view units) { return count_items("SelectTypeParameters", units); };
  const auto node_parts = count_units("CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory");
  const bool linear = site.allocates_whole_nodes(findings.target());
  const bool contains = count_items("PrologFlags", "Contain X11 RunInJob") > 0;
  const bool preempts = count_items("PreemptMode", "CANCEL REQUEUE SUSPEND ON") > 0;

  fatal_if(node_parts + count_units("CR_Memory") > 1, "SelectTypeParameters", "Slurm takes only one kind of resource",
           "write CR_Core_Memory alone");
  fatal_if(preempts && (!settings.has("PreemptType") || site.uses("PreemptType", "none")), "PreemptMode",
           "Slurm refuses this mode without a PreemptType", "set PreemptType=preempt/partition_prio or preempt/qos");
  fatal_if(!preempts && (site.uses("PreemptType", "qos") || site.uses("PreemptType", "partition_prio")), "PreemptType",
           "Slurm refuses this plugin without a PreemptMode", "set PreemptMode=REQUEUE, CANCEL or SUSPEND,GANG");
  fatal_if(linear && node_parts > 0, "SelectTypeParameters",
           "slurmctld exits: select/linear gives out whole nodes, not CPUs, cores or sockets",
           "set SelectType=select/cons_tres");
  fatal_if(site.uses("SelectType", "cons_tres") && node_parts == 0, "SelectTypeParameters",
           "slurmctld exits: select/cons_tres needs one of CR_CPU, CR_Core and CR_Socket", "write CR_Core_Memory");
  fatal_if(count_units("CR_CPU CR_CPU_Memory") > 0 && count_units("CR_ONE_TASK_PER_CORE") > 0, "SelectTypeParameters",
           "Slurm refuses CR_ONE_TASK_PER_CORE with CR_CPU", "write CR_Core_Memory");
  fatal_if(linear || site.uses("SelectType", "cons_res"), "MaxNodeCount", "MaxNodeCount needs select/cons_tres",
           "set SelectType=select/cons_tres");
  fatal_if(settings.has_item("TaskPluginParam", "OOMKillStep") && !site.uses("TaskPlugin", "cgroup"), "TaskPluginParam",
           "Slurm refuses OOMKillStep without task/cgroup", "add task/cgroup to TaskPlugin");
  fatal_if(contains && settings.has_item("PrologFlags", "NoHold"), "PrologFlags",
           "Slurm refuses NoHold with Contain or X11", "remove NoHold");
  fatal_if(settings.has_item("PrologFlags", "X11") && site.uses("ProctrackType", "linuxproc"), "PrologFlags",
           "Slurm refuses X11 with proctrack/linuxproc", "set ProctrackType=proctrack/cgroup");
  for (const std::string_view key : {"JobContainerType", "NamespaceType"}) {
    fatal_if(site.uses(key, "tmpfs") && !contains, key, "Slurm refuses this plugin without PrologFlags=Contain",
             "add Contain to PrologFlags");
  }
  fatal_if(count_items("JobAcctGatherParams", "UsePss NoShared") == 2, "JobAcctGatherParams",
           "Slurm refuses UsePss with NoShared", "keep one of them");
  fatal_if(site.cgroup && site.cgroup->settings.text("CgroupPlugin") == "disabled" && site.uses("TaskPlugin", "cgroup"),
           "TaskPlugin", "slurmd exits: task/cgroup cannot run with CgroupPlugin=disabled in cgroup.conf",
           "remove CgroupPlugin=disabled");
}

void check_required_keys(const Conf& conf, Findings& findings) {
  const Place top{conf.sources.front()};
  if (!conf.settings.has("ClusterName")) {
    findings.add(Rule::missing_key, top, "Slurm does not start without ClusterName", "add ClusterName=NAME");
  }
  if (!conf.settings.has("SlurmctldHost") && !conf.settings.has("ControlMachine")) {
    findings.add(Rule::missing_key, top, "Slurm does not start without SlurmctldHost", "add SlurmctldHost=HOST");
  }
}

void advise_on_job_control(const Site& site, Findings& findings) {
  const ConfSettings& settings = site.slurm.settings;
  const auto advise_if = [&](bool condition, Rule rule, std::string_view key, const char* message, const char* fix) {
    if (condition) findings.add(rule, site.slurm.place_of(key), message, fix);
  };
  advise_if(site.uses("ProctrackType", "linuxproc") || site.uses("ProctrackType", "pgid"), Rule::weak_process_tracking,
            "ProctrackType", "a process that detaches itself escapes its job", "set ProctrackType=proctrack/cgroup");
  advise_if(!settings.has("JobAcctGatherType") || site.uses("JobAcctGatherType", "none"), Rule::weak_accounting,
            "JobAcctGatherType", "no job's memory use is recorded", "set JobAcctGatherType=jobacct_gather/cgroup");
  advise_if(site.uses("JobAcctGatherType", "linux"), Rule::weak_accounting, "JobAcctGatherType",
            "memory use is sampled, so sacct misses short peaks", "set JobAcctGatherType=jobacct_gather/cgroup");
  advise_if(settings.number("KillWait").value_or(30) < 30, Rule::short_kill_wait, "KillWait",
            "jobs get less than the default 30 seconds to clean up after SIGTERM", "raise KillWait");
  advise_if(settings.number("UnkillableStepTimeout").value_or(1e9) < 5 * settings.number("MessageTimeout").value_or(10),
            Rule::short_kill_wait, "UnkillableStepTimeout", "this is less than five times MessageTimeout",
            "raise UnkillableStepTimeout");
}

}  // namespace

void check_slurm_settings(const Site& site, Findings& findings) {
  check_choices(site.slurm.settings, findings);
  check_exclusive_pairs(site.slurm.settings, findings);
  check_times(site.slurm.settings, findings);
  check_fast_schedule(site.slurm.settings, findings);
  for (const Partition& partition : site.partitions) check_partition(*partition.record, findings);
  if (!site.slurm.complete) return;
  check_required_keys(site.slurm, findings);
  check_combinations(site, findings);
  advise_on_job_control(site, findings);
}

}  // namespace seval

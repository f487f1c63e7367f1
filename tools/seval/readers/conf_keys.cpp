#include "seval/readers/conf_keys.hpp"

#include <array>
#include <climits>
#include <map>
#include <string>
#include <utility>

#include "core/text.hpp"

namespace seval {
namespace {

struct KeyGroup {
  Section section;
  KeyType type;
  std::string_view names;
  Releases accepted{};
  int obsolete_from = INT_MAX;
};

// From the s_p_options_t tables in read_config.c and cgroup.c, at the last tag of each release.
// clang-format off
constexpr auto key_groups = std::to_array<KeyGroup>({
    {Section::slurm, KeyType::boolean, "AllowSpecResourcesUsage DisableRootJobs PriorityFavorSmall TrackWCKey UsePAM"},
    {Section::slurm, KeyType::list,
     "DownNodes Epilog EpilogSlurmctld NodeName NodeSet PartitionName Prolog PrologSlurmctld SlurmctldHost"},
    {Section::slurm, KeyType::text,
     "AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost AccountingStorageHost "
     "AccountingStorageParameters AccountingStoragePass AccountingStorageTRES AccountingStorageType "
     "AccountingStoreFlags AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInfinibandType "
     "AcctGatherInterconnectType AcctGatherProfileType AuthAltParameters AuthAltTypes AuthInfo AuthType BackupAddr "
     "BackupController BcastExclude BcastParameters BurstBufferParameters BurstBufferType CliFilterPlugins "
     "ClusterName CommunicationParameters ControlAddr ControlMachine CpuFreqDef CpuFreqGovernors CredType CryptoType "
     "DebugFlags DependencyParameters EnforcePartLimits FederationParameters GpuFreqDef GresTypes "
     "HealthCheckNodeState HealthCheckProgram InteractiveStepOptions JobAcctGatherFrequency JobAcctGatherParams "
     "JobAcctGatherType JobCompHost JobCompLoc JobCompParams JobCompPass JobCompType JobCompUser JobContainerType "
     "JobSubmitPlugins LaunchParameters LaunchType Licenses LogTimeFormat MailDomain MailProg MCSParameters MCSPlugin "
     "MpiDefault MpiParams NodeFeaturesPlugins PluginDir PlugStackConfig PreemptExemptTime PreemptMode PreemptType "
     "PrEpParameters PrEpPlugins PriorityCalcPeriod PriorityDecayHalfLife PriorityFlags PriorityMaxAge "
     "PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityType PriorityUsageResetPeriod "
     "PriorityWeightTRES PrivateData ProctrackType PrologFlags PropagateResourceLimits PropagateResourceLimitsExcept "
     "RebootProgram ReconfigFlags RequeueExit RequeueExitHold ResumeFailProgram ResumeProgram ResvEpilog ResvProlog "
     "RoutePlugin SbcastParameters SchedulerParameters SchedulerType ScronParameters SelectType SelectTypeParameters "
     "SlurmctldAddr SlurmctldDebug SlurmctldLogFile SlurmctldParameters SlurmctldPidFile SlurmctldPort "
     "SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmctldSyslogDebug SlurmdDebug SlurmdLogFile SlurmdParameters "
     "SlurmdPidFile SlurmdSpoolDir SlurmdSyslogDebug SlurmdUser SlurmSchedLogFile SlurmUser SrunEpilog SrunPortRange "
     "SrunProlog StateSaveLocation SuspendExcNodes SuspendExcParts SuspendProgram SuspendTime SwitchParameters "
     "SwitchType TaskEpilog TaskPlugin TaskPluginParam TaskProlog TmpFS TopologyParam TopologyPlugin "
     "UnkillableStepProgram X11Parameters"},
    {Section::slurm, KeyType::uint16,
     "AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CompleteWait EioTimeout FairShareDampeningFactor "
     "FastSchedule GroupUpdateForce GroupUpdateTime HealthCheckInterval InactiveLimit JobFileAppend JobRequeue "
     "KillOnBadExit KillWait MaxTasksPerNode MessageTimeout OverTimeLimit PrologEpilogTimeout PropagatePrioProcess "
     "ResumeRate ResumeTimeout ResvOverRun ReturnToService SchedulerTimeSlice SlurmctldTimeout SlurmdTimeout "
     "SlurmSchedLogLevel SuspendRate SuspendTimeout TCPTimeout TreeWidth UnkillableStepTimeout VSizeFactor WaitTime"},
    {Section::slurm, KeyType::uint32,
     "EpilogMsgTime FirstJobId JobCompPort KeepAliveTime MaxArraySize MaxDBDMsgs MaxJobCount MaxJobId MaxNodeCount "
     "MaxStepCount MinJobAge PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize "
     "PriorityWeightPartition PriorityWeightQOS SlurmdPort"},
    {Section::slurm, KeyType::uint64,
     "DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode"},
    {Section::slurm, KeyType::text, "ExtSensorsType JobCredentialPrivateKey JobCredentialPublicCertificate", {}, 2311},
    {Section::slurm, KeyType::uint16, "ExtSensorsFreq", {}, 2311},
    {Section::slurm, KeyType::text, "CoreSpecPlugin PowerParameters PowerPlugin", {}, 2405},
    {Section::slurm, KeyType::uint16, "GetEnvTimeout", {}, 2505},
    {Section::slurm, KeyType::text, "AccountingStorageUser", {}, 2511},
    {Section::slurm, KeyType::text, "SlurmctldPlugstack", until(2205)},
    {Section::slurm, KeyType::text, "SchedulerAuth", until(2311), 2205},
    {Section::slurm, KeyType::list, "FrontendName", until(2411)},
    {Section::slurm, KeyType::text, "PreemptParameters SuspendExcStates", since(2302)},
    {Section::slurm, KeyType::uint32, "MaxBatchRequeue", since(2302)},
    {Section::slurm, KeyType::text, "HashPlugin TLSParameters TLSType", since(2405)},
    {Section::slurm, KeyType::text, "CertmgrParameters CertmgrType DataParserParameters", since(2411)},
    {Section::slurm, KeyType::text, "CertgenParameters CertgenType", since(2505)},
    {Section::slurm, KeyType::uint16, "EpilogTimeout PrologTimeout", since(2505)},
    {Section::slurm, KeyType::text,
     "CliFilterParameters HttpParserType JobCompPassScript MetricsType NamespaceType UrlParserType", since(2511)},
    {Section::slurm, KeyType::list, "PowerAction", since(2605)},
    {Section::slurm, KeyType::text,
     "LicenseParameters MetricsAuthUsers MetricsParameters SlurmctldHttpAuthParameters "
     "SlurmdHttpAuthParameters", since(2605)},
    {Section::slurm, KeyType::uint16, "HealthCheckTimeout", since(2605)},
    {Section::node, KeyType::text,
     "BcastAddr CpuBind CPUSpecList Feature Features Gres NodeAddr NodeHostname Port Reason State TRESWeights"},
    {Section::node, KeyType::uint16,
     "Boards CoreSpecCount CoresPerSocket CPUs Procs Sockets SocketsPerBoard ThreadsPerCore"},
    {Section::node, KeyType::uint32, "TmpDisk Weight"},
    {Section::node, KeyType::uint64, "MemSpecLimit RealMemory"},
    {Section::node, KeyType::uint16, "RestrictedCoresPerGPU", since(2405)},
    {Section::node, KeyType::text, "Topology", since(2505)},
    {Section::node, KeyType::text, "GresConf Parameters", since(2511)},
    {Section::node, KeyType::text, "SuspendTime", since(2605)},
    {Section::partition, KeyType::boolean, "Default DisableRootJobs ExclusiveUser Hidden LLN ReqResv RootOnly"},
    {Section::partition, KeyType::text,
     "AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DefaultTime DenyAccounts DenyQos MaxTime Nodes "
     "OverSubscribe OverTimeLimit PreemptMode QOS SelectTypeParameters Shared State SuspendTime TRESBillingWeights"},
    {Section::partition, KeyType::uint16, "Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout"},
    {Section::partition, KeyType::uint32, "GraceTime MaxCPUsPerNode MaxNodes MinNodes"},
    {Section::partition, KeyType::uint64,
     "DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode"},
    {Section::partition, KeyType::boolean, "PowerDownOnIdle", since(2302)},
    {Section::partition, KeyType::uint32, "MaxCPUsPerSocket", since(2302)},
    {Section::partition, KeyType::boolean, "ExclusiveTopo", since(2405)},
    {Section::partition, KeyType::text, "Topology", since(2505)},
    {Section::partition, KeyType::text, "Exclusive", since(2605)},
    {Section::node_set, KeyType::text, "Feature Nodes"},
    {Section::down_nodes, KeyType::text, "Reason State"},
    {Section::front_end, KeyType::text,
     "AllowGroups AllowUsers DenyGroups DenyUsers FrontendAddr Reason State", until(2411)},
    {Section::front_end, KeyType::uint16, "Port", until(2411)},
    {Section::power_action, KeyType::text, "Location Program", since(2605)},
    {Section::cgroup, KeyType::boolean,
     "ConstrainCores ConstrainDevices ConstrainRAMSpace ConstrainSwapSpace IgnoreSystemd IgnoreSystemdOnFailure "
     "MemoryLimitEnforcement"},
    {Section::cgroup, KeyType::real,
     "AllowedRAMSpace AllowedSwapSpace MaxRAMPercent MaxSwapPercent MemoryLimitThreshold"},
    {Section::cgroup, KeyType::text, "AllowedDevicesFile CgroupMountpoint CgroupPlugin"},
    {Section::cgroup, KeyType::uint64, "MemorySwappiness MinRAMSpace"},
    {Section::cgroup, KeyType::boolean, "CgroupAutomount", {}, 2311},
    {Section::cgroup, KeyType::boolean, "ConstrainKmemSpace", until(2302)},
    {Section::cgroup, KeyType::real, "AllowedKmemSpace MaxKmemPercent", until(2302)},
    {Section::cgroup, KeyType::uint64, "MinKmemSpace", until(2302)},
    {Section::cgroup, KeyType::boolean, "EnableControllers", since(2302)},
    {Section::cgroup, KeyType::boolean, "RootOwnedCgroups", {2302, 2302}},
    {Section::cgroup, KeyType::boolean, "SignalChildrenProcesses", since(2311)},
    {Section::cgroup, KeyType::uint64, "SystemdTimeout", since(2405)},
    {Section::cgroup, KeyType::text, "EnableExtraControllers", since(2505)},
    {Section::cgroup, KeyType::text, "CgroupSlice", since(2511)},
    {Section::cgroup, KeyType::boolean, "CgroupJobIdPaths", since(2605)},
});
// clang-format on

// Some of these are still in Slurm's tables, only so that it can exit with a better message.
constexpr auto removed_keys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"AccountingStorageLoc", "remove it"},
    {"AccountingStoreJobComment", "write AccountingStoreFlags=job_comment"},
    {"CgroupReleaseAgentDir", "remove it"},
    {"SallocDefaultCommand", "write LaunchParameters=use_interactive_step"},
    {"TaskAffinity", "remove it, and add task/affinity to TaskPlugin in slurm.conf"},
});

using KeyIndex = std::map<std::pair<Section, std::string>, ConfKey>;

const KeyIndex& key_index() {
  static const KeyIndex index = [] {
    KeyIndex keys;
    for (const KeyGroup& group : key_groups) {
      for (const std::string_view name : split(group.names, ' ')) {
        keys[{group.section, lowercase(name)}] = {name, group.type, group.accepted, group.obsolete_from};
      }
    }
    return keys;
  }();
  return index;
}

}  // namespace

const ConfKey* find_conf_key(Section section, std::string_view name) {
  const auto found = key_index().find({section, lowercase(name)});
  return found == key_index().end() ? nullptr : &found->second;
}

std::vector<std::string_view> conf_key_names(Section section, Releases releases) {
  std::vector<std::string_view> names;
  for (const auto& [where, key] : key_index()) {
    if (where.first == section && key.accepted.overlaps(releases)) names.push_back(key.name);
  }
  return names;
}

std::optional<Section> section_opened_by(std::string_view name) {
  if (name == "NodeName") return Section::node;
  if (name == "PartitionName") return Section::partition;
  if (name == "NodeSet") return Section::node_set;
  if (name == "DownNodes") return Section::down_nodes;
  if (name == "FrontendName") return Section::front_end;
  if (name == "PowerAction") return Section::power_action;
  return std::nullopt;
}

std::string_view advice_for_removed_key(std::string_view name) {
  for (const auto& [key, advice] : removed_keys) {
    if (equal_ignoring_case(key, name)) return advice;
  }
  return {};
}

}  // namespace seval

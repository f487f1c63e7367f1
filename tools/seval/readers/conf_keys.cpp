#include "seval/readers/conf_keys.hpp"

#include <array>
#include <map>
#include <string>
#include <utility>

#include "core/text.hpp"

namespace seval {
namespace {

constexpr int never = 9999;

struct KeyGroup {
  Section section;
  KeyType type;
  Releases accepted;
  int obsolete_from;
  std::string_view names;
};

// From the s_p_options_t tables in read_config.c and cgroup.c, at the last tag of each release.
// clang-format off
constexpr auto key_groups = std::to_array<KeyGroup>({
    {Section::slurm, KeyType::boolean, {}, never,
     "AllowSpecResourcesUsage DisableRootJobs PriorityFavorSmall TrackWCKey UsePAM"},
    {Section::slurm, KeyType::list, {}, never,
     "DownNodes Epilog EpilogSlurmctld NodeName NodeSet PartitionName Prolog PrologSlurmctld SlurmctldHost"},
    {Section::slurm, KeyType::text, {}, never,
     "AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost AccountingStorageHost "
     "AccountingStorageParameters AccountingStoragePass AccountingStorageTRES AccountingStorageType "
     "AccountingStoreFlags AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInfinibandType "
     "AcctGatherInterconnectType AcctGatherProfileType AuthAltParameters AuthAltTypes AuthInfo AuthType BackupAddr "
     "BackupController BcastExclude BcastParameters BurstBufferParameters BurstBufferType CliFilterPlugins "
     "ClusterName CommunicationParameters ControlAddr ControlMachine CpuFreqDef CpuFreqGovernors CredType "
     "CryptoType DebugFlags DependencyParameters EnforcePartLimits FederationParameters GpuFreqDef GresTypes "
     "HealthCheckNodeState HealthCheckProgram InteractiveStepOptions JobAcctGatherFrequency JobAcctGatherParams "
     "JobAcctGatherType JobCompHost JobCompLoc JobCompParams JobCompPass JobCompType JobCompUser JobContainerType "
     "JobSubmitPlugins LaunchParameters LaunchType Licenses LogTimeFormat MailDomain MailProg MCSParameters "
     "MCSPlugin MpiDefault MpiParams NodeFeaturesPlugins PluginDir PlugStackConfig PreemptExemptTime PreemptMode "
     "PreemptType PrEpParameters PrEpPlugins PriorityCalcPeriod PriorityDecayHalfLife PriorityFlags PriorityMaxAge "
     "PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityType "
     "PriorityUsageResetPeriod PriorityWeightTRES PrivateData ProctrackType PrologFlags PropagateResourceLimits "
     "PropagateResourceLimitsExcept RebootProgram ReconfigFlags RequeueExit RequeueExitHold ResumeFailProgram "
     "ResumeProgram ResvEpilog ResvProlog RoutePlugin SbcastParameters SchedulerParameters SchedulerType "
     "ScronParameters SelectType SelectTypeParameters SlurmctldAddr SlurmctldDebug SlurmctldLogFile "
     "SlurmctldParameters SlurmctldPidFile SlurmctldPort SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg "
     "SlurmctldSyslogDebug SlurmdDebug SlurmdLogFile SlurmdParameters SlurmdPidFile SlurmdSpoolDir "
     "SlurmdSyslogDebug SlurmdUser SlurmSchedLogFile SlurmUser SrunEpilog SrunPortRange SrunProlog "
     "StateSaveLocation SuspendExcNodes SuspendExcParts SuspendProgram SuspendTime SwitchParameters SwitchType "
     "TaskEpilog TaskPlugin TaskPluginParam TaskProlog TmpFS TopologyParam TopologyPlugin UnkillableStepProgram "
     "X11Parameters"},
    {Section::slurm, KeyType::uint16, {}, never,
     "AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CompleteWait EioTimeout FairShareDampeningFactor "
     "FastSchedule GroupUpdateForce GroupUpdateTime HealthCheckInterval InactiveLimit JobFileAppend JobRequeue "
     "KillOnBadExit KillWait MaxTasksPerNode MessageTimeout OverTimeLimit PrologEpilogTimeout PropagatePrioProcess "
     "ResumeRate ResumeTimeout ResvOverRun ReturnToService SchedulerTimeSlice SlurmctldTimeout SlurmdTimeout "
     "SlurmSchedLogLevel SuspendRate SuspendTimeout TCPTimeout TreeWidth UnkillableStepTimeout VSizeFactor "
     "WaitTime"},
    {Section::slurm, KeyType::uint32, {}, never,
     "EpilogMsgTime FirstJobId JobCompPort KeepAliveTime MaxArraySize MaxDBDMsgs MaxJobCount MaxJobId MaxNodeCount "
     "MaxStepCount MinJobAge PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize "
     "PriorityWeightPartition PriorityWeightQOS SlurmdPort"},
    {Section::slurm, KeyType::uint64, {}, never,
     "DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode"},
    {Section::slurm, KeyType::text, {}, 2311,
     "ExtSensorsType JobCredentialPrivateKey JobCredentialPublicCertificate"},
    {Section::slurm, KeyType::uint16, {}, 2311,
     "ExtSensorsFreq"},
    {Section::slurm, KeyType::text, {}, 2405,
     "CoreSpecPlugin PowerParameters PowerPlugin"},
    {Section::slurm, KeyType::uint16, {}, 2505,
     "GetEnvTimeout"},
    {Section::slurm, KeyType::text, {}, 2511,
     "AccountingStorageUser"},
    {Section::slurm, KeyType::text, until(2205), never,
     "SlurmctldPlugstack"},
    {Section::slurm, KeyType::text, until(2311), 2205,
     "SchedulerAuth"},
    {Section::slurm, KeyType::list, until(2411), never,
     "FrontendName"},
    {Section::slurm, KeyType::text, since(2302), never,
     "PreemptParameters SuspendExcStates"},
    {Section::slurm, KeyType::uint32, since(2302), never,
     "MaxBatchRequeue"},
    {Section::slurm, KeyType::text, since(2405), never,
     "HashPlugin TLSParameters TLSType"},
    {Section::slurm, KeyType::text, since(2411), never,
     "CertmgrParameters CertmgrType DataParserParameters"},
    {Section::slurm, KeyType::text, since(2505), never,
     "CertgenParameters CertgenType"},
    {Section::slurm, KeyType::uint16, since(2505), never,
     "EpilogTimeout PrologTimeout"},
    {Section::slurm, KeyType::text, since(2511), never,
     "CliFilterParameters HttpParserType JobCompPassScript MetricsType NamespaceType UrlParserType"},
    {Section::slurm, KeyType::list, since(2605), never,
     "PowerAction"},
    {Section::slurm, KeyType::text, since(2605), never,
     "LicenseParameters MetricsAuthUsers MetricsParameters SlurmctldHttpAuthParameters SlurmdHttpAuthParameters"},
    {Section::slurm, KeyType::uint16, since(2605), never,
     "HealthCheckTimeout"},
    {Section::node, KeyType::text, {}, never,
     "BcastAddr CpuBind CPUSpecList Feature Features Gres NodeAddr NodeHostname Port Reason State TRESWeights"},
    {Section::node, KeyType::uint16, {}, never,
     "Boards CoreSpecCount CoresPerSocket CPUs Procs Sockets SocketsPerBoard ThreadsPerCore"},
    {Section::node, KeyType::uint32, {}, never,
     "TmpDisk Weight"},
    {Section::node, KeyType::uint64, {}, never,
     "MemSpecLimit RealMemory"},
    {Section::node, KeyType::uint16, since(2405), never,
     "RestrictedCoresPerGPU"},
    {Section::node, KeyType::text, since(2505), never,
     "Topology"},
    {Section::node, KeyType::text, since(2511), never,
     "GresConf Parameters"},
    {Section::node, KeyType::text, since(2605), never,
     "SuspendTime"},
    {Section::partition, KeyType::boolean, {}, never,
     "Default DisableRootJobs ExclusiveUser Hidden LLN ReqResv RootOnly"},
    {Section::partition, KeyType::text, {}, never,
     "AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DefaultTime DenyAccounts DenyQos MaxTime "
     "Nodes OverSubscribe OverTimeLimit PreemptMode QOS SelectTypeParameters Shared State SuspendTime "
     "TRESBillingWeights"},
    {Section::partition, KeyType::uint16, {}, never,
     "Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout"},
    {Section::partition, KeyType::uint32, {}, never,
     "GraceTime MaxCPUsPerNode MaxNodes MinNodes"},
    {Section::partition, KeyType::uint64, {}, never,
     "DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode"},
    {Section::partition, KeyType::boolean, since(2302), never,
     "PowerDownOnIdle"},
    {Section::partition, KeyType::uint32, since(2302), never,
     "MaxCPUsPerSocket"},
    {Section::partition, KeyType::boolean, since(2405), never,
     "ExclusiveTopo"},
    {Section::partition, KeyType::text, since(2505), never,
     "Topology"},
    {Section::partition, KeyType::text, since(2605), never,
     "Exclusive"},
    {Section::node_set, KeyType::text, {}, never,
     "Feature Nodes"},
    {Section::down_nodes, KeyType::text, {}, never,
     "Reason State"},
    {Section::front_end, KeyType::text, until(2411), never,
     "AllowGroups AllowUsers DenyGroups DenyUsers FrontendAddr Reason State"},
    {Section::front_end, KeyType::uint16, until(2411), never,
     "Port"},
    {Section::power_action, KeyType::text, since(2605), never,
     "Location Program"},
    {Section::cgroup, KeyType::boolean, {}, never,
     "ConstrainCores ConstrainDevices ConstrainRAMSpace ConstrainSwapSpace IgnoreSystemd IgnoreSystemdOnFailure "
     "MemoryLimitEnforcement"},
    {Section::cgroup, KeyType::real, {}, never,
     "AllowedRAMSpace AllowedSwapSpace MaxRAMPercent MaxSwapPercent MemoryLimitThreshold"},
    {Section::cgroup, KeyType::text, {}, never,
     "AllowedDevicesFile CgroupMountpoint CgroupPlugin"},
    {Section::cgroup, KeyType::uint64, {}, never,
     "MemorySwappiness MinRAMSpace"},
    {Section::cgroup, KeyType::boolean, {}, 2311,
     "CgroupAutomount"},
    {Section::cgroup, KeyType::boolean, until(2302), never,
     "ConstrainKmemSpace"},
    {Section::cgroup, KeyType::real, until(2302), never,
     "AllowedKmemSpace MaxKmemPercent"},
    {Section::cgroup, KeyType::uint64, until(2302), never,
     "MinKmemSpace"},
    {Section::cgroup, KeyType::boolean, since(2302), never,
     "EnableControllers"},
    {Section::cgroup, KeyType::boolean, {2302, 2302}, never,
     "RootOwnedCgroups"},
    {Section::cgroup, KeyType::boolean, since(2311), never,
     "SignalChildrenProcesses"},
    {Section::cgroup, KeyType::uint64, since(2405), never,
     "SystemdTimeout"},
    {Section::cgroup, KeyType::text, since(2505), never,
     "EnableExtraControllers"},
    {Section::cgroup, KeyType::text, since(2511), never,
     "CgroupSlice"},
    {Section::cgroup, KeyType::boolean, since(2605), never,
     "CgroupJobIdPaths"},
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

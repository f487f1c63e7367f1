// The evidence about a job: events, one a line (see fields.hpp), in one append-only file for each step and node.
//
//     ROOT/CLUSTER/JOB÷1000/JOB/STARTED-ATTEMPT/STEP.NODE
//     ROOT/CLUSTER/ARRAY÷1000/ARRAY/tasks/INDEX.JOB          an empty file that leads from ARRAY_INDEX to the job
//
// STARTED, in seconds from 1970, tells reused job ids apart. A step launched from outside the job's environment
// (srun --jobid) uses its own start, so one attempt may have several folders.
//
// A step writes its file if the job has --eval-* options, if something happens in it (a mark, a command, an OOM
// kill, a signal, the time limit), or if the attempt's folder exists when it starts (for the leading step, ends). Of
// the nodes of a step in which nothing happens, only the first writes.
//
// When the job's leading step (batch, interactive or a lone srun) ends and there is a record, the plugin runs
// `seval conclude FOLDER` as the user, with that step's events (but not its commands) on standard input, in case its
// file could not be written. It prints two lines, either of which may be empty: the text for sacct, and the job's
// last line.
#pragma once

#include <string>
#include <variant>

#include "core/fields.hpp"
#include "core/options.hpp"

namespace seval {

inline constexpr int record_format = 1;
inline constexpr std::string_view first_phase = "work";
inline constexpr std::string_view teardown_phase = "teardown";

// A label. `Teardown` is `teardown`, not silently another phase.
Result<std::string> parse_phase(std::string_view text);

// The first line of every file.
struct BeginEvent {
  int format = record_format;
  Milliseconds at = 0;
  std::string cluster{};
  Count job = 0;
  Count array_job = 0;
  std::optional<Count> array_task{};
  Count attempt = 0;  // Slurm's restart count
  Seconds job_started = 0;
  std::string job_name{};
  std::string step{};  // "batch", "interactive" or a number
  std::string node{};
  Count node_index = 0;
  bool leads = false;  // the job ends with this step
  std::string command{};
  bool has_options = false;  // the job has --eval-* options
  bool limited = false;      // `limit` is a role's, not Slurm's own
  Role role = Role::shared;
  Bytes limit = 0;  // of the step on this node; 0 for none
  Bytes job_limit = 0;
  Seconds step_time_limit = 0;  // srun --time
  Seconds teardown = 0;
  int warning_signal = 0;  // --signal
  Seconds warning_lead = 0;

  static constexpr std::string_view kind = "begin";
  static void fields(auto& self, auto& field) {
    field("format", self.format);
    field("at", self.at);
    field("cluster", self.cluster);
    field("job", self.job);
    field("array_job", self.array_job);
    field("array_task", self.array_task);
    field("attempt", self.attempt);
    field("job_started", self.job_started);
    field("job_name", self.job_name);
    field("step", self.step);
    field("node", self.node);
    field("node_index", self.node_index);
    field("leads", self.leads);
    field("command", self.command);
    field("has_options", self.has_options);
    field("limited", self.limited);
    field("role", self.role);
    field("limit", self.limit);
    field("job_limit", self.job_limit);
    field("step_time_limit", self.step_time_limit);
    field("teardown", self.teardown);
    field("warning_signal", self.warning_signal);
    field("warning_lead", self.warning_lead);
  }
};

// Every mark is written, even one made after the kill began: the judge decides what counts.
struct MarkEvent {
  Milliseconds at = 0;
  std::string phase{};

  static constexpr std::string_view kind = "mark";
  static void fields(auto& self, auto& field) {
    field("at", self.at);
    field("phase", self.phase);
  }
};

// The kernel's figures for a cgroup. `peak` includes file cache; the others are as of the event.
struct MemoryUse {
  Bytes peak = 0;  // 0 if the kernel keeps none
  Bytes processes = 0;
  Bytes cache = 0;
  Bytes shared = 0;  // /dev/shm and other tmpfs

  static void fields(auto& self, auto& field) {
    field("peak", self.peak);
    field("processes", self.processes);
    field("cache", self.cache);
    field("shared", self.shared);
  }
};

enum class OomScope { step, job, node };
constexpr auto names(OomScope) { return std::to_array<std::string_view>({"step", "job", "node"}); }

// The kernel's kill counter rose for the step's tasks. OOMs inside `seval exec` are in CommandEvent alone.
struct OomEvent {
  Milliseconds at = 0;
  OomScope scope = OomScope::step;  // whose limit it was
  Bytes limit = 0;                  // that limit; 0 for the node
  Count kills = 0;
  MemoryUse memory{};  // of the step, or of the job for its limit; the victim may already be gone from `processes`

  bool filled_by_shared_memory() const { return memory.shared * 2 > (limit > 0 ? limit : memory.peak); }

  static constexpr std::string_view kind = "oom";
  static void fields(auto& self, auto& field) {
    field("at", self.at);
    field("scope", self.scope);
    field("limit", self.limit);
    field("kills", self.kills);
    MemoryUse::fields(self.memory, field);
  }
};

// The teardown deadline passed while this step ran, or had passed when it was refused.
struct DeadlineEvent {
  Milliseconds at = 0;
  bool cut_short = false;  // the step or one of its commands was stopped or refused, or the script was warned

  static constexpr std::string_view kind = "deadline";
  static void fields(auto& self, auto& field) {
    field("at", self.at);
    field("cut_short", self.cut_short);
  }
};

// Why a command or step was stopped. `timeout` is the command's own; `killed` means that its seval died, or that
// its step ended first.
enum class Stop { none, oom, timeout, deadline, killed };
constexpr auto names(Stop) { return std::to_array<std::string_view>({"none", "oom", "timeout", "deadline", "killed"}); }

// A command of `seval exec`, or of `seval phase NAME -- COMMAND`, ended or was refused after the deadline.
struct CommandEvent {
  Milliseconds at = 0;
  Milliseconds wall = 0;
  Milliseconds waited = 0;
  Milliseconds cpu = 0;
  std::string phase{};  // set for `seval phase` alone, whose commands have no limit or figures of their own
  std::string name{};
  Role role = Role::shared;
  int status = 0;  // of the command itself, from wait()
  Stop stop = Stop::none;
  OomScope scope = OomScope::step;  // for an OOM; `step` is the command's own limit
  Bytes limit = 0;
  Bytes peak = 0;
  Count kills = 0;  // by OOM, also where that was not what stopped it

  static constexpr std::string_view kind = "command";
  static void fields(auto& self, auto& field) {
    field("at", self.at);
    field("wall", self.wall);
    field("waited", self.waited);
    field("cpu", self.cpu);
    field("phase", self.phase);
    field("name", self.name);
    field("role", self.role);
    field("status", self.status);
    field("stop", self.stop);
    field("scope", self.scope);
    field("limit", self.limit);
    field("peak", self.peak);
    field("kills", self.kills);
  }
};

// What the controller said just after the step's last task ended. The leading step asks unless the job plainly
// completed; another step asks, from its first node, after a signal or an OOM kill or past the job's limit.
struct ControllerEvent {
  Milliseconds at = 0;
  std::string state{};  // RUNNING if the job is ending by itself; TIMEOUT, CANCELLED, PREEMPTED, NODE_FAIL, PENDING...
  bool requeued = false;
  Seconds started = 0;
  Seconds ends = 0;  // when the kill began, or for a running job when its limit is due
  Seconds time_limit = 0;
  Seconds preempted = 0;  // when preemption began, which with a grace time is while the job still runs
  std::string output{};   // the batch script's files
  std::string errors{};

  static constexpr std::string_view kind = "controller";
  static void fields(auto& self, auto& field) {
    field("at", self.at);
    field("state", self.state);
    field("requeued", self.requeued);
    field("started", self.started);
    field("ends", self.ends);
    field("time_limit", self.time_limit);
    field("preempted", self.preempted);
    field("output", self.output);
    field("errors", self.errors);
  }
};

// The step's last task on this node ended. A file with no such line lost its node or its slurmstepd.
struct EndEvent {
  Milliseconds at = 0;
  int status = 0;           // the worst of its tasks, from wait()
  Stop stop = Stop::none;   // if the plugin stopped it: `oom` or `deadline`
  bool srun_fails = false;  // srun exits non-zero, by `status` or because Slurm itself saw the OOM
  bool refused = false;     // the plugin refused to run it
  MemoryUse memory{};
  Count job_kills = 0;    // OOM kills in all of the job's cgroups on this node so far, those in commands included
  Seconds limit_due = 0;  // the job's limit as last known, for when the controller does not answer; 0 if unknown
  Milliseconds suspended = 0;

  static constexpr std::string_view kind = "end";
  static void fields(auto& self, auto& field) {
    field("at", self.at);
    field("status", self.status);
    field("stop", self.stop);
    field("srun_fails", self.srun_fails);
    field("refused", self.refused);
    MemoryUse::fields(self.memory, field);
    field("job_kills", self.job_kills);
    field("limit_due", self.limit_due);
    field("suspended", self.suspended);
  }
};

// Events that were dropped because the record folder was too slow, or could not be written for a while.
struct LostEvent {
  Milliseconds at = 0;
  Count events = 0;

  static constexpr std::string_view kind = "lost";
  static void fields(auto& self, auto& field) {
    field("at", self.at);
    field("events", self.events);
  }
};

using Event =
    std::variant<BeginEvent, MarkEvent, OomEvent, DeadlineEvent, CommandEvent, ControllerEvent, EndEvent, LostEvent>;

// ROOT: `record_dir`/UID if the site sets it, else under the home folder.
std::string record_root(std::string_view record_dir, std::string_view home, Count uid);

// These are relative to ROOT.
std::string job_folder(std::string_view cluster, Count job);
std::string attempt_folder(const BeginEvent& begin);
std::string step_file_name(const BeginEvent& begin);

// "the step's limit of 80M, filled by /dev/shm", or "the node's memory".
std::string describe_oom(const OomEvent& oom);

}  // namespace seval

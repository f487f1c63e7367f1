// All that is known about one attempt of a job: its record, what Slurm says, and what its logs hold.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/cause.hpp"
#include "core/record.hpp"

namespace seval {

// One record file: a step on one node.
struct StepPart {
  BeginEvent begin{};
  std::vector<OomEvent> ooms{};
  std::optional<ControllerEvent> controller{};
  std::optional<EndEvent> end{};
};

Cause cause_of(const CommandEvent& command);

// The commands of one role, summed up in bounded memory.
struct CommandTally {
  Count count = 0;
  std::map<Cause, Count> causes{};
  Bytes largest_peak = 0;
  Bytes largest_limit = 0;
  Bytes largest_limit_hit = 0;
  Milliseconds wall = 0;
  Milliseconds cpu = 0;
  Milliseconds waited = 0;
  std::map<Bytes, Count> peaks{};  // rounded down to eight significant bits

  void add(const CommandEvent& command);
  Bytes median_peak() const;
};

inline constexpr std::size_t most_listed_commands = 1000;

struct Record {
  std::vector<StepPart> parts{};
  std::vector<MarkEvent> marks{};
  std::optional<Milliseconds> deadline{};
  bool cut_short = false;  // by the deadline
  PerRole<CommandTally> commands{};
  std::vector<CommandEvent> command_ooms{};  // the first most_listed_commands
  bool commands_had_kills = false;
  // The latest command that ended in each way that a script can pass on as its own exit status.
  std::optional<CommandEvent> last_oom{};
  std::optional<CommandEvent> last_timeout{};
  std::optional<CommandEvent> last_failed_work{};  // of `seval phase`, outside teardown
  Milliseconds last_event = 0;
  Count lost_events = 0;
  Count damaged_lines = 0;

  // Events come file by file: each belongs to the latest BeginEvent.
  void add(Event event);
  bool empty() const { return parts.empty(); }
  // Whether the leading step's end is on record.
  bool has_end() const;
};

struct SlurmStep {
  std::string id{};
  std::string name{};
  std::string state{};
  int status = 0;  // as from wait()
  Seconds started = 0;
  Seconds ended = 0;
  Bytes sampled_peak = 0;
};

// A row of sacct or of the controller's queue.
struct SlurmAttempt {
  std::string state{};  // one word
  int status = 0;       // as from wait()
  Seconds submitted = 0;
  Seconds started = 0;
  Seconds ended = 0;
  Seconds time_limit = 0;
  Seconds preempted = 0;
  Bytes memory = 0;       // on each node; 0 if not known
  std::string comment{};  // where the plugin may have left its verdict
  std::vector<SlurmStep> steps{};
};

struct LogLine {
  std::string file{};
  std::string text{};
};

struct LogFindings {
  bool srun_was_refused = false;     // because the job had ended or was out of time
  std::string last_line{};           // the plugin's, from its cause on: "oom in phase work: ..."
  std::optional<LogLine> gpu_oom{};  // one that the program did not get past
  std::optional<LogLine> done{};     // the line of --done-pattern, from before the kill
};

struct Evidence {
  Record record{};
  std::optional<SlurmAttempt> slurm{};
  bool superseded = false;  // the job was requeued after this attempt
  LogFindings log{};
};

}  // namespace seval

// The commands of `seval exec`: each waits for its turn, runs in a cgroup of its own, and leaves nothing behind.
//
//     STEP/seval/N         the limits; root owns it
//     STEP/seval/N/main    the processes; a leaf, so that containers and nested commands can have cgroups beside it
//
// Under STEP/user, one command's OOM would make Slurm call the whole job OUT_OF_MEMORY.
#pragma once

#include "core/plan.hpp"
#include "core/pool.hpp"
#include "node/cgroup.hpp"
#include "node/service.hpp"

namespace seval {

struct PoolSetup {
  Bytes memory = 0;
  Count cpus = 0;
  PerRole<Share> roles{};       // zero for a job with no resource options
  bool has_all_devices = true;  // Slurm gives a script all of the job's GPUs, but a step or a task perhaps only some
  bool counts_cores = false;    // each of `cpus` is a whole core, however many threads it has
};

class Commands {
 public:
  // `tasks` are the step's, whose CPUs are shared out.
  Commands(Loop& loop, Service& service, Mounts mounts, StepCgroups cgroups, const PoolSetup& setup,
           const std::vector<pid_t>& tasks, std::function<void(const CommandEvent&)> on_end);
  ~Commands();
  Commands(const Commands&) = delete;
  Commands& operator=(const Commands&) = delete;

  void request(ClientId client, pid_t sender, const ExecRequest& request);
  // With no `done`, its seval has gone.
  void end(ClientId client, const std::optional<CommandDone>& done);
  bool is_busy() const { return !commands_.empty(); }
  void freeze(bool frozen) const;
  // Refuses those that wait and has the others stopped. Returns whether there were any.
  bool stop_for_deadline(Milliseconds grace);
  void end_all();
  // False while a killed process lingers.
  bool remove_cgroups();

 private:
  struct Command {
    pid_t pid = 0;
    ClientId parent = 0;
    Demand demand{};
    CommandEvent event{};
    Milliseconds since = 0;  // when it began to wait, then to run
    std::optional<Cgroup> cgroup{};
    std::vector<Count> cpus{};
    std::unique_ptr<Pool> nested_pool{};
    Count nested_kills = 0;
    bool has_ended = false;
  };

  Result<ClientId> enclosing_command(pid_t pid) const;
  Pool& pool_of(const Command& command);
  Status enqueue(ClientId client, pid_t sender, const ExecRequest& request);
  void start_those_due(ClientId parent, ClientId just_checked = 0);
  Status keep_to_own_devices(const Command& command) const;
  Status start(ClientId client, Command& command);
  void measure(Command& command);
  void release(ClientId client, Milliseconds pause);
  void refuse(ClientId client, const Refusal& refusal);

  Loop& loop_;
  Service& service_;
  Mounts mounts_;
  StepCgroups cgroups_;
  Cgroup base_;
  PerRole<Share> roles_;
  bool has_all_devices_;
  std::vector<std::string> own_cpus_;  // empty if the job shares its CPUs with other jobs
  Pool pool_;
  std::function<void(const CommandEvent&)> on_end_;
  Status base_is_ready_;
  bool has_cpuset_ = false;
  Count job_hits_ = 0;
  Milliseconds job_was_full_ = 0;
  std::map<ClientId, Command> commands_;
};

}  // namespace seval

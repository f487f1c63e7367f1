// A cgroup of v2, or of v1's memory controller. A file that cannot be read counts as zero.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/record.hpp"
#include "node/system.hpp"

namespace seval {

class Cgroup {
 public:
  // `name` starts with a slash, as in /proc/PID/cgroup.
  Cgroup(std::string mount, std::string name, bool is_v1 = false)
      : mount_(std::move(mount)), name_(std::move(name)), is_v1_(is_v1) {}

  const std::string& name() const { return name_; }
  bool is_v1() const { return is_v1_; }
  std::string path(std::string_view file) const { return format("{}{}/{}", mount_, name_, file); }
  Cgroup child(std::string_view leaf) const { return {mount_, format("{}/{}", name_, leaf), is_v1_}; }

  std::string read(std::string_view file) const;
  Status write(std::string_view file, std::string_view value) const;

  // 0 for none.
  Bytes memory_limit() const;
  // A hard limit, with no throttling below it and no swap above it.
  Status limit_memory(Bytes limit) const;
  Bytes peak() const;
  MemoryUse memory_use() const;
  // Processes that the kernel killed here or below, at any limit.
  Count oom_kills() const;
  // Rises when this cgroup's own limit runs out.
  Count own_limit_hits() const;

  Status create() const;
  // With all below it. False while processes remain.
  bool remove() const;
  // Here and below, but for this process.
  std::vector<pid_t> processes() const;
  void signal_all(int signal) const;

 private:
  std::vector<Cgroup> children() const;

  std::string mount_;
  std::string name_;
  bool is_v1_;
};

// The number after `key` in lines of "key number".
std::uint64_t keyed_number(std::string_view lines, std::string_view key);

// "0-2,8" and the like.
std::vector<Count> parse_cpu_list(std::string_view list);

// Where a machine keeps its cgroups and its processes.
struct Mounts {
  std::string cgroups = "/sys/fs/cgroup";
  std::string proc = "/proc";
};

Result<Cgroup> cgroup_of_process(const Mounts& mounts, pid_t pid);

struct StepCgroups {
  Cgroup job;
  Cgroup step;
  Cgroup tasks;         // `user` on v2, where slurmstepd is beside it; the step itself on v1
  std::string outside;  // the cgroup.procs of a place that Slurm does not count as the job's
};

// Fails unless Slurm has put the task in a cgroup of this very step.
Result<StepCgroups> find_step_cgroups(const Mounts& mounts, pid_t task, std::string_view step);

}  // namespace seval

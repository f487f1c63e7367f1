// Sees each OOM kill among a step's tasks as it happens, and works out whose limit it was.
#pragma once

#include "node/cgroup.hpp"
#include "node/loop.hpp"

namespace seval {

class OomWatch {
 public:
  OomWatch(Loop& loop, StepCgroups cgroups, std::function<void(const OomEvent&)> on_oom);
  ~OomWatch();
  OomWatch(const OomWatch&) = delete;
  OomWatch& operator=(const OomWatch&) = delete;

  // Reports kills that have not been reported yet.
  void check();
  // Call as the step ends. Files in /dev/shm outlive their writer, and can leave the job so full that slurmstepd, which
  // shares its limit, cannot even open a file. If the job's limit has run out, this raises it a little.
  void make_room();
  Count kills() const { return kills_; }

 private:
  void check_for_a_while(Milliseconds pause);
  std::optional<Bytes> read_job_limit() const;

  Loop& loop_;
  StepCgroups cgroups_;
  std::function<void(const OomEvent&)> on_oom_;
  Fd alarm_;
  Fd job_limit_file_;
  Bytes job_limit_ = 0;
  Count first_job_hits_ = 0;
  Count kills_ = 0;
  Count step_hits_ = 0;
  Count job_hits_ = 0;
  OomScope last_scope_ = OomScope::node;
  Milliseconds last_kill_ = 0;
};

// The text of a cgroup file that is being polled. Reading it through the same descriptor makes poll wait again.
std::string read_again(const Fd& file);

}  // namespace seval

// What Slurm says about jobs, through squeue and sacct.
#pragma once

#include <compare>
#include <map>

#include "seval/judge/evidence.hpp"
#include "seval/report/job_ids.hpp"

namespace seval {

// A job, or a task of the array `job`.
struct JobKey {
  Count job = 0;
  std::optional<Count> task{};

  auto operator<=>(const JobKey&) const = default;
  std::string text() const;
};

struct SlurmJob {
  Count id = 0;               // an array task's own
  Count first_component = 0;  // of a heterogeneous job
  std::string name{};
  std::string cluster{};
  std::string user{};
  std::optional<Count> uid{};
  std::string work_dir{};
  std::string batch_host{};
  std::vector<std::string> logs{};  // Slurm's file name patterns
  std::string submit_line{};
  bool queued = false;                   // the controller has not finished with it
  std::optional<Count> restarts{};       // if the controller still knows the job
  std::vector<SlurmAttempt> attempts{};  // oldest first
};

using SlurmJobs = std::map<JobKey, SlurmJob>;

struct SlurmAnswer {
  SlurmJobs jobs{};
  std::vector<std::string> troubles{};  // why a source that the site has did not answer
  bool controller_is_down = false;      // and may come back
};

// All selectors name the same cluster.
SlurmAnswer ask_controller(std::span<const JobSelector> selectors);
SlurmAnswer ask_slurm(std::span<const JobSelector> selectors);

// The sorted ids of the user's jobs and arrays that have not ended.
Result<std::vector<Count>> own_queued_jobs();

// Fills in `logs` where accounting has them, which is from Slurm 24.05 on.
void ask_for_logs(SlurmJobs& jobs, std::span<const JobSelector> selectors);

// These take the commands' output, in which each field ends with field_end. Accounting comes first.
inline constexpr char field_end = '\x1f';
void add_accounting(SlurmJobs& jobs, std::string_view output);
void add_queue(SlurmJobs& jobs, std::string_view output);

}  // namespace seval

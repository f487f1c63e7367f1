// Joins records, Slurm's answers and logs into a verdict for each job.
#pragma once

#include "seval/judge/verdict.hpp"
#include "seval/report/line_pattern.hpp"
#include "seval/report/records.hpp"
#include "seval/report/slurm.hpp"

namespace seval {

struct Attempt {
  Count number = 0;  // Slurm's restart count
  Evidence evidence{};
  Verdict verdict{};
};

struct Job {
  JobKey key{};
  Count id = 0;  // an array task's own
  std::string name{};
  std::string cluster{};
  std::vector<Attempt> attempts{};  // oldest first; at least one
  std::vector<std::string> logs{};  // those that were searched
  bool log_is_missing = false;      // it could have changed the verdict

  const Verdict& verdict() const { return attempts.back().verdict; }
  const Evidence& evidence() const { return attempts.back().evidence; }
};

// Pairs each recorded attempt with Slurm's row for it, and drops what belongs to another job with the same id.
std::vector<Attempt> pair_attempts(std::vector<RecordedAttempt> recorded, SlurmJob slurm);

struct LogSearch {
  std::vector<std::string> extra{};
  std::optional<LinePattern> done{};
  Bytes tail = ~Bytes{0};
};

// Judges the attempts, with the logs where they can change the verdict. Only an extra log is an error if unreadable.
Result<Job> judge_job(const JobKey& key, const SlurmJob& slurm, std::vector<Attempt> attempts, const LogSearch& search);

// The jobs of `known` that the selector names.
std::vector<JobKey> select_jobs(const JobSelector& selector, const SlurmJobs& known);

struct FoundJobs {
  std::vector<Job> jobs{};
  std::vector<std::string> errors{};    // a job that is unknown or unreadable
  std::vector<std::string> warnings{};  // a source that did not answer
};

FoundJobs find_jobs(std::span<const JobSelector> selectors, const LogSearch& search);

// The selectors in runs that name one cluster, as Slurm's commands take them.
std::vector<std::span<const JobSelector>> by_cluster(std::span<const JobSelector> selectors);

}  // namespace seval

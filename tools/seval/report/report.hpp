// What `seval why`, `seval wait` and `seval submit --wait` do once they have their options.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace seval {

class Arguments;

struct ReportOptions {
  bool json = false;
  std::optional<std::string> junit{};  // a file to write; each job is a test case, under its job name
  std::vector<std::string> logs{};     // besides the job's own
  std::optional<std::string> done_pattern{};
  bool wait = false;  // until the jobs have ended, with progress on a terminal
};

// Declares --json, --junit, --log and --done-pattern.
void add_report_options(Arguments& arguments, ReportOptions& options);

// Prints the verdict of one job, or a table of several. `jobs` are ids as Slurm writes them. Returns the exit code of
// the first job that did not complete, 0 if all did, or usage_error after saying what is wrong.
int report_jobs(const std::vector<std::string>& jobs, const ReportOptions& options);

}  // namespace seval

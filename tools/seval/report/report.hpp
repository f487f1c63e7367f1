// What `seval why`, `seval wait` and `seval submit --wait` do once they have their options.
#pragma once

#include "seval/report/jobs.hpp"

namespace seval {

class Arguments;

struct ReportOptions {
  bool json = false;
  std::optional<std::string> junit{};  // a file to write; each job is a test case, under its job name
  LogSearch search{};
  bool wait = false;  // until the jobs have ended, with progress on a terminal
};

// Declares --json, --junit, --log and --done-pattern.
void add_report_options(Arguments& arguments, ReportOptions& options);

// Empties the JUnit file, so that a bad path shows before hours of waiting, and no earlier run's report is left.
Status clear_report(const ReportOptions& options);

// Prints the verdict of one job, or a table of several. `jobs` are ids as Slurm writes them. Returns the exit code of
// the first job that did not complete, 0 if all did, or usage_error after saying what is wrong.
int report_jobs(const std::vector<std::string>& jobs, const ReportOptions& options);

}  // namespace seval

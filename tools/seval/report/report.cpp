#include "seval/report/report.hpp"

#include <algorithm>

#include "node/system.hpp"
#include "seval/arguments.hpp"
#include "seval/report/formats.hpp"
#include "seval/report/waiting.hpp"

namespace seval {
namespace {

int refuse_report(const Error& error) {
  say(error.message);
  return usage_error;
}

}  // namespace

void add_report_options(Arguments& arguments, ReportOptions& options) {
  arguments.flag("--json", options.json, "Print JSON: an object for one job, an array for several");
  arguments.option("--junit", "FILE", options.junit, "Also write a JUnit report, with a test case for each job");
  arguments.option("--log", "FILE", options.logs, "Search this log too; may be repeated");
  arguments.option("--done-pattern", "REGEX", options.done_pattern, "A log line that counts as the teardown mark");
}

int report_jobs(const std::vector<std::string>& jobs, const ReportOptions& options) {
  const auto selectors = parse_job_ids(jobs);
  if (!selectors) return refuse_report(selectors.error());
  LogSearch search{.extra = options.logs};
  if (options.done_pattern) {
    if (const auto compiled = assign(search.done, LinePattern::compile(*options.done_pattern)); !compiled) {
      return refuse_report(fail("--done-pattern {}: {}", quote(*options.done_pattern), compiled.error().message));
    }
  }
  // Before hours of waiting. This also removes the report of an earlier run.
  if (const auto created = options.junit ? write_file(*options.junit, "") : Status{}; !created) {
    return refuse_report(created.error());
  }
  if (options.wait) wait_for_jobs(*selectors);

  const FoundJobs found = find_jobs(*selectors, search);
  const std::vector<Job>& all = found.jobs;
  const bool colour = isatty(STDOUT_FILENO) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  if (all.size() == 1 && selectors->size() == 1) {
    print(options.json ? job_json(all[0]) : job_text(all[0], colour));
  } else if (!all.empty()) {
    print(options.json ? jobs_json(all) : jobs_table(all, colour));
  }
  for (const std::string& warning : found.warnings) say(warning);
  for (const std::string& error : found.errors) say(error);
  if (const auto written = options.junit ? write_file(*options.junit, jobs_junit(all)) : Status{}; !written) {
    return refuse_report(written.error());
  }
  if (!found.errors.empty()) return usage_error;
  const auto first_bad =
      std::ranges::find_if(all, [](const Job& job) { return job.verdict().cause != Cause::completed; });
  return first_bad == all.end() ? 0 : exit_code(first_bad->verdict().cause);
}

}  // namespace seval

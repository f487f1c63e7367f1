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
  arguments.option("--log", "FILE", options.search.extra, "Search this log too; may be repeated");
  const auto compile = [&options](std::string_view expression) {
    const auto compiled = assign(options.search.done, LinePattern::compile(expression));
    return compiled ? compiled : fail("--done-pattern {}: {}", quote(expression), compiled.error().message);
  };
  arguments.option("--done-pattern", "REGEX", compile, "A log line that counts as the teardown mark");
}

Status clear_report(const ReportOptions& options) { return options.junit ? write_file(*options.junit, "") : Status{}; }

int report_jobs(const std::vector<std::string>& jobs, const ReportOptions& options) {
  const auto selectors = parse_job_ids(jobs);
  if (!selectors) return refuse_report(selectors.error());
  if (const auto cleared = clear_report(options); !cleared) return refuse_report(cleared.error());
  if (options.wait) wait_for_jobs(*selectors);

  const FoundJobs found = find_jobs(*selectors, options.search);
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

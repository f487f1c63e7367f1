#include "seval/arguments.hpp"
#include "seval/report/report.hpp"

namespace seval {

int run_why(Words words) {
  std::vector<std::string> jobs;
  ReportOptions options;
  bool exits_with_verdict = false;
  Arguments arguments("why", "Say why jobs ended: the cause, the evidence, a timeline and advice.");
  arguments.positional("JOB", jobs, 1, -1, "An id such as 12, 12_3 or 12_[1-4]; an array's id stands for its tasks");
  add_report_options(arguments, options);
  arguments.flag("--exit-code", exits_with_verdict, "Exit with the verdict's code, as seval wait does");
  if (const auto stop = arguments.parse(words)) return *stop;
  const int code = report_jobs(jobs, options);
  return exits_with_verdict || code == usage_error ? code : 0;
}

}  // namespace seval

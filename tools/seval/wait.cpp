#include "seval/arguments.hpp"
#include "seval/report/report.hpp"

namespace seval {

int run_wait(Words words) {
  std::vector<std::string> jobs;
  ReportOptions options{.wait = true};
  Arguments arguments("wait",
                      "Wait for jobs, then say why they ended. Exits 0 completed, 1 failed, 124 timeout, 137 oom,\n"
                      "10 signal, 11 gpu-oom, 12 cancelled, 13 preempted, 14 node-failure, 15 unknown, 2 no such job.");
  arguments.positional("JOB", jobs, 1, -1, "An id such as 12, 12_3 or 12_[1-4]; an array's id stands for its tasks");
  add_report_options(arguments, options);
  if (const auto stop = arguments.parse(words)) return *stop;
  return report_jobs(jobs, options);
}

}  // namespace seval

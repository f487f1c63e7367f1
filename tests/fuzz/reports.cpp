// What `seval why` reads: a job's record, the output of sacct and squeue, job ids, log names and patterns.
#include "core/fields.hpp"
#include "fuzz.hpp"
#include "seval/judge/verdict.hpp"
#include "seval/report/line_pattern.hpp"
#include "seval/report/log_paths.hpp"

namespace seval {
namespace {

// A row for a million tasks is valid, and would use up the run.
bool may_hold_a_large_array(std::string_view input) {
  bool in_brackets = false;
  int digits = 0;
  for (const char letter : input) {
    in_brackets = letter == '[' || (in_brackets && letter != field_end);
    digits = in_brackets && letter >= '0' && letter <= '9' ? digits + 1 : 0;
    if (digits > 3) return true;
  }
  return false;
}

}  // namespace

void fuzz(std::string_view input) {
  if (const auto selector = parse_job_id(input)) (void)selector->has_task(7);
  (void)required_literals(input);
  if (may_hold_a_large_array(input)) return;

  Evidence evidence;
  for (const std::string_view line : split(input, '\n')) {
    if (auto event = decode<Event>(line)) evidence.record.add(std::move(*event));
  }
  SlurmJobs jobs;
  add_accounting(jobs, input);
  add_queue(jobs, input);
  for (const auto& [key, job] : jobs) {
    (void)expand_log_pattern(job.name, key, job);
    if (!job.attempts.empty()) evidence.slurm = job.attempts.back();
  }
  const std::string comment = sacct_comment(judge(evidence));
  require(printable(comment) == comment);
}

}  // namespace seval

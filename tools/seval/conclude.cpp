// What the plugin runs as a job's leading step ends. core/record.hpp has the contract.
#include "node/system.hpp"
#include "seval/arguments.hpp"
#include "seval/report/formats.hpp"

namespace seval {
namespace {

Result<Job> judge_ending_job(std::string_view folder) {
  const auto events = read_all(STDIN_FILENO, 256 * mebibyte);
  if (!events) return events.error();
  const auto begin = decode<BeginEvent>(std::string_view(*events).substr(0, events->find('\n')));
  if (!begin) return begin.error();
  auto recorded = read_job_folder(std::string(folder.substr(0, folder.rfind('/'))), *events);
  if (!recorded) return recorded.error();
  // The job waits for this, so only the end of a large log is read.
  return judge_job({begin->job}, {.id = begin->job, .batch_host = begin->node},
                   {{begin->attempt, {std::move(recorded->back().record)}}}, {.tail = 64 * mebibyte});
}

}  // namespace

int run_conclude(Words words) {
  const auto job = words.size() == 1 ? judge_ending_job(words[0]) : fail("conclude takes one folder");
  if (!job) {
    say(job.error().message);
    return usage_error;
  }
  // Accounting would put a requeued attempt's text on the next one.
  print(format("{}\n{}\n", job->verdict().ending.requeued ? "" : sacct_comment(job->verdict()), last_line(*job)));
  return 0;
}

}  // namespace seval

#include "seval/doctor/probe.hpp"

#include <algorithm>

#include "node/system.hpp"
#include "seval/live_site.hpp"
#include "seval/report/jobs.hpp"

namespace seval {
namespace {

// dd fills a buffer that is larger than the step's limit and smaller than the job's, so only the plugin's limit stops
// it.
constexpr Bytes probe_limit = 64 * mebibyte;
constexpr std::string_view probe_script = "#!/bin/sh\nsrun dd if=/dev/zero of=/dev/null bs=192M count=1\n";

bool ends_in_time(std::span<const JobSelector> job, Milliseconds patience) {
  const Milliseconds deadline = steady_clock() + patience;
  for (unsigned pause = 1; steady_clock() < deadline; pause = std::min(pause + 1, 10U)) {
    sleep(pause);
    const auto answer = ask_controller(job);
    const bool queued = std::ranges::any_of(answer.jobs, [](const auto& entry) { return entry.second.queued; });
    if (!queued && !answer.controller_is_down) return true;
  }
  return false;
}

void judge_probe(const Job& job, const std::string& log, Checkup& checkup) {
  const Cause cause = job.verdict().cause;
  if (cause == Cause::completed) {
    return checkup.failure(
        format("job {} used three times its limit of {}, and was not killed", job.id, format_size(probe_limit)),
        "run `seval doctor` on its node; the plugin must be installed and listed there too");
  }
  if (cause != Cause::oom) {
    return checkup.failure(
        format("job {} should have run out of memory, and its verdict is {}", job.id, name_of(cause)),
        format("read {} and `seval why {}`", log, job.id));
  }
  Checkup::pass(format("the limit killed job {}", job.id));
  if (job.evidence().record.empty()) {
    return checkup.failure(
        format("job {}'s record did not come back", job.id),
        format("read {}; the node must have the plugin, and share your home folder or record_dir with this host", log));
  }
  Checkup::pass("the verdict came back from the job's record: oom");
  unlink(log.c_str());
}

}  // namespace

void run_probe(const std::vector<std::string>& sbatch_options, Milliseconds patience, Checkup& checkup) {
  const std::string log_start = format("{}/seval-probe-", variable("HOME"));
  std::vector<std::string> options{"--job-name=seval-probe",
                                   "--time=2",
                                   "--no-requeue",
                                   "--chdir=/",
                                   format("--output={}%j.out", log_start),
                                   format("--eval-mem-per-job={}", format_size(probe_limit))};
  options.insert(options.end(), sbatch_options.begin(), sbatch_options.end());
  const auto id = submit_job(options, std::string(probe_script));
  const auto selectors = id ? parse_job_ids(std::vector{*id}) : id.error();
  if (!selectors) {
    return checkup.failure(format("the probe was not submitted: {}", selectors.error().message),
                           "repair the failures above; if the site needs a partition or account, name it after --");
  }
  if (!ends_in_time(*selectors, patience)) {
    const auto cancelled = cancel_job(*id);
    return checkup.failure(
        format("job {} did not end within {}; {}", *id, format_duration(divide_up<Milliseconds>(patience, 1000)),
               cancelled ? "it was cancelled" : cancelled.error().message),
        "raise --timeout, or name a partition with a free node: -- --partition=NAME");
  }
  const auto found = find_jobs(*selectors, {});
  if (found.jobs.empty()) {
    return checkup.failure(format("job {} has no verdict: {}", *id, join(found.errors, "; ")),
                           "the nodes must share your home folder or record_dir with this host");
  }
  judge_probe(found.jobs.front(), format("{}{}.out", log_start, found.jobs.front().id), checkup);
}

}  // namespace seval

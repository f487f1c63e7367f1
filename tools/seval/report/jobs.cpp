#include "seval/report/jobs.hpp"

#include <algorithm>
#include <set>

#include "node/system.hpp"
#include "seval/report/log_paths.hpp"
#include "seval/report/logs.hpp"
#include "seval/report/record_site.hpp"

namespace seval {
namespace {

bool is_same_attempt(const RecordedAttempt& recorded, const SlurmAttempt& row) {
  constexpr Seconds clock_skew = 2;
  return row.started > 0 && std::max(recorded.record.last_event / 1000, recorded.started) >= row.started - clock_skew &&
         (row.ended == 0 || recorded.started <= row.ended + clock_skew);
}

bool log_can_matter(Cause cause) {
  return cause != Cause::completed && cause != Cause::pending && cause != Cause::running;
}

class Finder {
 public:
  Finder(std::span<const JobSelector> selectors, const LogSearch& search, const RecordSite& site, FoundJobs& found)
      : selectors_(selectors), search_(search), site_(site), found_(found), slurm_(ask_slurm(selectors)) {}

  void find_all() {
    const bool lacks_logs = std::ranges::any_of(slurm_.jobs, [](const auto& entry) {
      return !entry.second.restarts && log_can_matter(cause_of_state(entry.second.attempts.back().state));
    });
    if (lacks_logs) ask_for_logs(slurm_.jobs, selectors_);
    for (const JobSelector& selector : selectors_) {
      if (const auto status = find(selector); !status) found_.errors.push_back(status.error().message);
    }
    if (found_.errors.empty()) std::ranges::copy(slurm_.troubles, std::back_inserter(found_.warnings));
  }

 private:
  Status find(const JobSelector& selector) {
    const std::vector<JobKey> listed = select_jobs(selector, slurm_.jobs);
    const SlurmJob* example = listed.empty() ? nullptr : &slurm_.jobs.at(listed[0]);
    std::string cluster = selector.cluster.empty() && example != nullptr ? example->cluster : selector.cluster;
    const auto root = site_.root_with(cluster, selector.job + selector.component.value_or(0),
                                      example != nullptr ? example->uid : std::nullopt);
    if (!root) return root.error();

    std::map<JobKey, Count> ids;
    const auto own_tasks = slurm_.jobs.lower_bound({selector.job, 0});
    if (listed.empty() || (own_tasks != slurm_.jobs.end() && own_tasks->first.job == selector.job)) {
      // Tasks that ended earlier may be known from their records alone. Those of an older array are not this one's.
      constexpr Seconds file_server_skew = 60;
      const bool is_first_attempt = !listed.empty() && own_tasks->second.restarts.value_or(0) == 0;
      const Seconds submitted = is_first_attempt ? own_tasks->second.attempts[0].submitted : 0;
      for (const ArrayTask& task : read_array_tasks(*root + "/" + job_folder(cluster, selector.job), selector.job)) {
        if (selector.has_task(task.index) && task.written + file_server_skew >= submitted)
          ids[{selector.job, task.index}] = task.job;
      }
    }
    for (const JobKey& key : listed) ids[key] = slurm_.jobs.at(key).id;
    if (ids.empty() && selector.tasks.empty()) {
      const Count id = selector.job + selector.component.value_or(0);
      ids[{id}] = id;
    }

    bool any = false;
    for (const auto& [key, id] : ids) {
      auto job = load(key, id, *root + "/" + job_folder(cluster, id));
      if (!job) return job.error();
      if (job->attempts.empty()) continue;
      any = true;
      if (seen_.insert(job->key).second) found_.jobs.push_back(std::move(*job));
    }
    if (any) return {};
    return fail("job {} is unknown: it has no record under {}, and {}", printable(selector.text), printable(*root),
                slurm_.troubles.empty() ? "Slurm does not list it" : join(slurm_.troubles, "; "));
  }

  Result<Job> load(JobKey key, Count id, const std::string& folder) {
    auto recorded = read_job_folder(folder);
    if (!recorded) {
      if (!slurm_.jobs.contains(key)) return recorded.error();
      found_.warnings.push_back(recorded.error().message);
      recorded = std::vector<RecordedAttempt>{};
    }
    if (key.task) {
      std::erase_if(*recorded, [&](const RecordedAttempt& attempt) {
        const auto& parts = attempt.record.parts;
        return !parts.empty() && parts[0].begin.array_task &&
               JobKey{parts[0].begin.array_job, parts[0].begin.array_task} != key;
      });
    }
    const auto listed = slurm_.jobs.find(key);
    SlurmJob slurm = listed != slurm_.jobs.end() ? listed->second : SlurmJob{.id = id};
    auto attempts = pair_attempts(std::move(*recorded), slurm);
    if (attempts.empty()) return Job{};
    return judge_job(key, slurm, std::move(attempts), search_);
  }

  std::span<const JobSelector> selectors_;
  const LogSearch& search_;
  const RecordSite& site_;
  FoundJobs& found_;
  SlurmAnswer slurm_;
  std::set<JobKey> seen_;
};

}  // namespace

std::vector<Attempt> pair_attempts(std::vector<RecordedAttempt> recorded, SlurmJob slurm) {
  auto& rows = slurm.attempts;
  // Accounting may know only an older job with this id, or lag behind a requeue.
  if (!slurm.restarts && !recorded.empty() && !rows.empty() && rows.back().ended > 0 &&
      recorded.front().started > rows.back().ended && !is_same_attempt(recorded.front(), rows.back())) {
    rows.clear();
  }
  std::map<Count, Evidence> by_number;
  auto last_number = slurm.restarts.value_or(0);
  if (!rows.empty()) last_number = std::max(last_number, static_cast<Count>(rows.size() - 1));
  const Count first_listed = last_number + 1 - static_cast<Count>(rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    by_number[first_listed + static_cast<Count>(index)].slurm = rows[index];
  }
  for (RecordedAttempt& attempt : recorded) {
    const auto is_its_row = [&](const auto& entry) {
      return entry.second.slurm && entry.second.record.empty() && is_same_attempt(attempt, *entry.second.slurm);
    };
    auto row = by_number.find(attempt.number);
    const bool has_row = row != by_number.end();
    if (!has_row || !is_its_row(*row)) row = std::ranges::find_if(by_number, is_its_row);
    const bool is_unlisted = !has_row && (rows.empty() || attempt.number < first_listed ||
                                          (!slurm.restarts && attempt.started >= rows.back().submitted));
    if (is_unlisted && (row == by_number.end() || attempt.number < first_listed)) {
      by_number[attempt.number].record = std::move(attempt.record);
    } else if (row != by_number.end()) {
      row->second.record = std::move(attempt.record);
    }
  }
  std::vector<Attempt> attempts;
  for (auto& [number, evidence] : by_number) {
    if (!attempts.empty()) attempts.back().evidence.superseded = true;
    attempts.push_back({number, std::move(evidence)});
  }
  return attempts;
}

Result<Job> judge_job(const JobKey& key, const SlurmJob& slurm, std::vector<Attempt> attempts,
                      const LogSearch& search) {
  Job job{key, slurm.id, slurm.name, slurm.cluster, std::move(attempts)};
  for (Attempt& attempt : job.attempts) {
    attempt.verdict = judge(attempt.evidence);
    for (const StepPart& part : attempt.evidence.record.parts) {
      if (job.cluster.empty()) job.cluster = part.begin.cluster;
      if (job.name.empty() && part.begin.leads) job.name = part.begin.job_name;
      if (!job.key.task && part.begin.array_task) job.key = {part.begin.array_job, part.begin.array_task};
    }
  }
  if (slurm.queued && job.verdict().ending.requeued) {
    job.attempts.push_back({job.attempts.back().number + 1, {.slurm = SlurmAttempt{.state = "PENDING"}}});
    job.attempts.back().verdict = judge(job.evidence());
  }

  Attempt& last = job.attempts.back();
  const bool reads_all = log_can_matter(last.verdict.cause) || last.verdict.ending.is_past_limit() || search.done;
  // If the record could not be written, the log's last line is all that shows a hidden OOM kill.
  const bool reads_end =
      last.verdict.cause == Cause::completed && !last.evidence.record.has_end() && !slurm.logs.empty();
  if (!reads_all && !reads_end) return job;
  SlurmJob named = slurm;
  named.name = job.name;
  const LinePattern* done = search.done ? &*search.done : nullptr;
  const Ending& ending = last.verdict.ending;
  for (const std::string& path : own_logs(job.key, named, last.evidence.record, ending.started, ending.ended)) {
    if (scan_log(path, done, job.id, last.evidence.log, reads_all ? search.tail : 16 << 10)) job.logs.push_back(path);
  }
  for (const std::string& path : search.extra) {
    if (const auto status = scan_log(path, done, job.id, last.evidence.log); !status) return status.error();
    job.logs.push_back(path);
  }
  if (!job.logs.empty()) last.verdict = judge(last.evidence);
  const Cause cause = last.verdict.cause;
  job.log_is_missing = job.logs.empty() && (cause == Cause::failed || cause == Cause::timeout || search.done);
  return job;
}

std::vector<JobKey> select_jobs(const JobSelector& selector, const SlurmJobs& known) {
  std::vector<JobKey> keys;
  const Count id = selector.job + selector.component.value_or(0);
  for (auto entry = known.lower_bound({id}); entry != known.end(); ++entry) {
    const auto& [key, job] = *entry;
    const bool is_component = !selector.component && job.first_component == id;
    if (key.job != id && !is_component) break;
    if (key.task ? selector.has_task(*key.task) : selector.tasks.empty()) keys.push_back(key);
  }
  if (!keys.empty() || !selector.tasks.empty()) return keys;
  // $SLURM_JOB_ID in an array task is a number of its own.
  const auto task = std::ranges::find_if(known, [id](const auto& entry) { return entry.second.id == id; });
  if (task != known.end()) keys.push_back(task->first);
  return keys;
}

std::vector<std::span<const JobSelector>> by_cluster(std::span<const JobSelector> selectors) {
  std::vector<std::span<const JobSelector>> runs;
  while (!selectors.empty()) {
    const auto other =
        std::ranges::find_if(selectors, [&](const auto& one) { return one.cluster != selectors[0].cluster; });
    runs.emplace_back(selectors.begin(), other);
    selectors = {other, selectors.end()};
  }
  return runs;
}

FoundJobs find_jobs(std::span<const JobSelector> selectors, const LogSearch& search) {
  FoundJobs found;
  const RecordSite site = find_record_site();
  for (const auto run : by_cluster(selectors)) Finder(run, search, site, found).find_all();
  return found;
}

}  // namespace seval

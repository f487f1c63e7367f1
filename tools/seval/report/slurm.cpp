#include "seval/report/slurm.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "core/cause.hpp"
#include "node/process.hpp"
#include "node/system.hpp"

namespace seval {
namespace {

constexpr auto accounting_fields = std::to_array<std::string_view>(
    {"JobID", "JobIDRaw", "State", "ExitCode", "Submit", "Start", "End", "Timelimit", "ReqMem", "NNodes", "MaxRSS",
     "Cluster", "UID", "User", "JobName", "WorkDir", "SystemComment", "AdminComment", "SubmitLine"});
constexpr auto queue_fields = std::to_array<std::string_view>(
    {"JobArrayID", "JobID", "State", "exit_code", "SubmitTime", "StartTime", "EndTime", "TimeLimit", "PreemptTime",
     "RestartCnt", "Cluster", "UserID", "UserName", "BatchHost", "Name", "WorkDir", "StdOut", "StdErr"});
constexpr auto log_fields = std::to_array<std::string_view>({"JobID", "StdOut", "StdErr"});

// Names and paths may hold line ends, so rows are told by counting fields. The first field is a job id.
template <std::size_t size, class Take>
void for_each_row(std::string_view output, const Take& take) {
  while (output.find(field_end) != std::string_view::npos) {
    std::array<std::string_view, size> row;
    row[0] = take_until(output, field_end);
    row[0].remove_prefix(row[0].rfind('\n') + 1);
    const auto id = parse_job_id(row[0]);
    if (!id) continue;  // a name held our separator: look for the next row
    for (auto& field : std::span(row).subspan(1)) field = take_until(output, field_end);
    take(*id, row);
  }
}

Seconds moment_in(std::string_view text) { return to_integer<std::uint32_t>(text).value_or(0); }
std::string first_word(std::string_view text) { return std::string(take_until(text, ' ')); }

// CODE:SIGNAL, or in squeue before 23.02 the status itself.
int status_in(std::string_view text) {
  if (text.find(':') == std::string_view::npos) return to_integer<std::uint16_t>(text).value_or(0);
  const int code = to_integer<std::uint8_t>(take_until(text, ':')).value_or(0);
  const int signal = to_integer<std::uint8_t>(text).value_or(0);
  constexpr int slurms_oom_mark = 125;
  return signal == slurms_oom_mark ? SIGKILL : signal != 0 ? signal : W_EXITCODE(code, 0);
}

// With --noconvert, sizes are bytes or have a unit.
Bytes size_in(std::string_view text) {
  if (const auto bytes = to_integer<Bytes>(text)) return *bytes;
  if (text.ends_with('K')) return to_integer<Bytes>(text.substr(0, text.size() - 1)).value_or(0) << 10U;
  return parse_size(text).value_or(0);
}

std::vector<JobKey> keys_of(const JobSelector& id) {
  if (id.tasks.empty()) return {{id.job + id.component.value_or(0)}};
  std::vector<JobKey> keys;
  for (const TaskRange& range : id.tasks) {
    for (Count index = range.first; index <= range.last; index += range.stride) keys.push_back({id.job, index});
  }
  return keys;
}

// A requeued job is submitted again as soon as its nodes are free. Any other earlier row is another job with this id.
bool is_requeue_of(const SlurmAttempt& earlier, Seconds submitted) {
  constexpr Seconds longest_cleanup = 24 * 3600;
  const bool is_requeued = earlier.state == "REQUEUED" || earlier.state == "PREEMPTED" || earlier.state == "NODE_FAIL";
  return is_requeued && submitted <= earlier.ended + longest_cleanup;
}

void add_attempt(SlurmJob& job, SlurmAttempt attempt) {
  if (!job.attempts.empty() && job.attempts.back().state == "RESIZING") {
    attempt.started = job.attempts.back().started;
    attempt.steps = std::move(job.attempts.back().steps);
    job.attempts.pop_back();
  } else if (!job.attempts.empty() && !is_requeue_of(job.attempts.back(), attempt.submitted)) {
    job = {};
  }
  job.attempts.push_back(std::move(attempt));
}

// The user's own defaults for these commands would hide jobs or change the output.
std::vector<std::string> plain_environment() {
  std::vector<std::string> environment{"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("SQUEUE_") && !text.starts_with("SACCT_") && !text.starts_with("SLURM_TIME_FORMAT=") &&
        !text.starts_with("SLURM_BITSTR_LEN=")) {
      environment.emplace_back(text);
    }
  }
  return environment;
}

bool cannot_start(const Error& error) { return error.message.starts_with("cannot run"); }

std::string failure_of(std::string_view program, const Finished& finished) {
  const std::string_view errors = trim(finished.errors);
  return format("{} failed: {}", program, printable(errors.substr(errors.rfind('\n') + 1)));
}

struct Reply {
  std::string output{};
  std::string trouble{};
};

Reply ask(const std::vector<std::string>& command, std::span<const JobSelector> selectors) {
  std::set<std::string> unique;
  for (const JobSelector& selector : selectors) unique.insert(std::to_string(selector.job));
  const std::vector<std::string> ids(unique.begin(), unique.end());
  constexpr std::size_t ids_per_call = 5000;  // one argument may have 128 KiB
  Reply reply;
  for (std::size_t first = 0; first < ids.size(); first += ids_per_call) {
    Launch launch{.command = command, .environment = plain_environment()};
    launch.command.push_back("--jobs=" +
                             join(std::span(ids).subspan(first, std::min(ids_per_call, ids.size() - first)), ","));
    if (!selectors[0].cluster.empty()) launch.command.push_back("--clusters=" + selectors[0].cluster);
    const auto finished = run_program(launch);
    if (!finished) return {"", finished.error().message};
    reply.output += finished->output;
    const std::string_view errors = trim(finished->errors);
    const bool has_none = errors.find("Invalid job id") != std::string_view::npos ||
                          errors.find("accounting storage is disabled") != std::string_view::npos;
    if (finished->status != 0 && !has_none) {
      reply.trouble = failure_of(command[0], *finished);
      break;
    }
  }
  return reply;
}

Reply ask_sacct(std::span<const std::string_view> fields, const char* scope, std::span<const JobSelector> selectors) {
  return ask({"sacct", "--noheader", "--parsable", "--noconvert", scope, format("--delimiter={}", field_end),
              "--format=" + join(fields, ",")},
             selectors);
}

void add_controller(SlurmAnswer& answer, std::span<const JobSelector> selectors) {
  const std::string suffix = format(":0{}", field_end);
  const Reply reply = ask({"squeue", "--noheader", "--all", "--array", "--states=all",
                           "--Format=" + join(queue_fields, suffix + ",") + suffix},
                          selectors);
  add_queue(answer.jobs, reply.output);
  if (!reply.trouble.empty()) answer.troubles.push_back(reply.trouble);
  answer.controller_is_down = std::ranges::any_of(
      std::array{"unable to contact", "timed out", "did not answer", "zero bytes", "connect", "standby", "temporarily"},
      [trouble = lowercase(reply.trouble)](const char* sign) { return trouble.find(sign) != std::string::npos; });
}

std::vector<std::string> paths_in(std::string_view output, std::string_view errors) {
  std::vector<std::string> paths;
  for (const std::string_view path : {output, errors}) {
    if (!path.empty() && path != "N/A" && path != "(null)") paths.emplace_back(path);
  }
  return paths;
}

}  // namespace

std::string JobKey::text() const { return task ? format("{}_{}", job, *task) : std::to_string(job); }

void add_accounting(SlurmJobs& jobs, std::string_view output) {
  for_each_row<accounting_fields.size()>(output, [&](const JobSelector& id, const auto& row) {
    const auto& [text, raw_id, state, code, submit, start, end, limit, memory, nodes, peak, cluster, uid, user, name,
                 work_dir, system_comment, admin_comment, submit_line] = row;
    for (const JobKey& key : keys_of(id)) {
      if (const auto dot = text.find('.'); dot != std::string_view::npos) {
        const auto job = jobs.find(key);
        if (job == jobs.end()) continue;
        job->second.attempts.back().steps.push_back({std::string(text.substr(dot + 1)), std::string(name),
                                                     first_word(state), status_in(code), moment_in(start),
                                                     moment_in(end), size_in(peak)});
        continue;
      }
      SlurmJob& job = jobs[key];
      // The row for an array's waiting tasks can lag behind those of tasks that have started.
      if (text.ends_with(']') && !job.attempts.empty() && job.attempts.back().submitted >= moment_in(submit)) continue;
      add_attempt(job, {.state = first_word(state),
                        .status = status_in(code),
                        .submitted = moment_in(submit),
                        .started = moment_in(start),
                        .ended = moment_in(end),
                        .time_limit = parse_slurm_time(limit).value_or(0),
                        .memory = nodes == "1" ? size_in(memory) : 0,
                        .comment = format("{} {}", system_comment, admin_comment)});
      job.id = to_integer<Count>(raw_id).value_or(key.job);
      job.first_component = id.component ? id.job : 0;
      job.name = name;
      job.cluster = cluster;
      job.uid = to_integer<Count>(uid);
      job.user = user;
      job.work_dir = work_dir;
      job.submit_line = submit_line;
    }
  });
}

void add_queue(SlurmJobs& jobs, std::string_view output) {
  for_each_row<queue_fields.size()>(output, [&](const JobSelector& id, const auto& row) {
    const auto& [text, raw_id, state, code, submit, start, end, limit, preempt, restarts, cluster, uid, user, host,
                 name, work_dir, log, error_log] = row;
    const Cause said = cause_of_state(state);
    const bool queued = said == Cause::pending || said == Cause::running;
    SlurmAttempt latest{.state = std::string(state),
                        .status = status_in(code),
                        .submitted = moment_in(submit),
                        .started = said == Cause::pending ? 0 : moment_in(start),
                        .ended = queued ? 0 : moment_in(end),
                        .time_limit = parse_slurm_time(limit).value_or(0),
                        .preempted = said == Cause::pending ? 0 : moment_in(preempt)};
    for (const JobKey& key : keys_of(id)) {
      SlurmJob& job = jobs[key];
      SlurmAttempt* known = job.attempts.empty() ? nullptr : &job.attempts.back();
      if (known == nullptr || (known->submitted != latest.submitted && known->started != latest.started)) {
        // Accounting may not have heard of the requeue yet.
        const bool lags = known != nullptr && restarts != "0" && known->ended == 0;
        lags ? job.attempts.push_back(latest) : add_attempt(job, latest);
      } else if (state != "COMPLETING" || known->ended == 0) {  // which hides the state that accounting has
        SlurmAttempt merged = latest;
        merged.memory = known->memory;
        merged.comment = std::move(known->comment);
        merged.steps = std::move(known->steps);
        *known = std::move(merged);
      }
      job.id = to_integer<Count>(raw_id).value_or(key.job);
      job.first_component = id.component ? id.job : 0;
      job.name = name;
      if (!cluster.empty() && cluster != "N/A" && cluster != "(null)") job.cluster = cluster;
      job.uid = to_integer<Count>(uid);
      job.user = user;
      job.work_dir = work_dir;
      job.batch_host = host;
      job.logs = paths_in(log, error_log);
      job.queued = queued;
      job.restarts = to_integer<Count>(restarts);
    }
  });
}

SlurmAnswer ask_controller(std::span<const JobSelector> selectors) {
  SlurmAnswer answer;
  add_controller(answer, selectors);
  return answer;
}

SlurmAnswer ask_slurm(std::span<const JobSelector> selectors) {
  SlurmAnswer answer;
  const Reply reply = ask_sacct(accounting_fields, "--duplicates", selectors);
  add_accounting(answer.jobs, reply.output);
  if (!reply.trouble.empty()) answer.troubles.push_back(reply.trouble);
  add_controller(answer, selectors);
  return answer;
}

Result<std::vector<Count>> own_queued_jobs() {
  const auto finished = run_program(
      {.command = {"squeue", "--noheader", "--all", "--me", "--format=%A %F"}, .environment = plain_environment()});
  // A host without Slurm's commands holds a copy of the records.
  if (!finished) return cannot_start(finished.error()) ? Result(std::vector<Count>{}) : finished.error();
  if (finished->status != 0) return Error{failure_of("squeue", *finished)};
  std::vector<Count> ids;
  for (const std::string_view line : split(finished->output, '\n')) {
    for (const std::string_view id : split(line, ' ')) ids.push_back(to_integer<Count>(id).value_or(0));
  }
  std::ranges::sort(ids);
  return ids;
}

void ask_for_logs(SlurmJobs& jobs, std::span<const JobSelector> selectors) {
  const Reply reply = ask_sacct(log_fields, "--allocations", selectors);
  for_each_row<log_fields.size()>(reply.output, [&](const JobSelector& id, const auto& row) {
    for (const JobKey& key : keys_of(id)) {
      const auto job = jobs.find(key);
      if (job != jobs.end() && job->second.logs.empty()) job->second.logs = paths_in(row[1], row[2]);
    }
  });
}

}  // namespace seval

#include "spank/node_ending.hpp"

#include <algorithm>
#include <csignal>

#include "core/cause.hpp"
#include "spank/slurm.hpp"

namespace seval {
namespace {

constexpr Milliseconds recorder_patience = 2000;

void tell_job(std::string_view line) { slurm_spank_log("%s", printable(line).c_str()); }

// When a job is killed, its script often dies first, and Slurm would kill the sruns before they pass their steps'
// last lines on.
void wait_for_sruns(const Cgroup& tasks) {
  const auto is_srun = [](pid_t pid) { return read_file(format("/proc/{}/comm", pid)).value_or("") == "srun\n"; };
  for (const Milliseconds until = steady_clock() + 3000; steady_clock() < until; usleep(50'000)) {
    const auto processes = tasks.processes();
    if (std::none_of(processes.begin(), processes.end(), is_srun)) return;
  }
}

// The user could have tampered with their own process, and this text goes into a command that root runs.
bool is_sacct_text(std::string_view text) {
  return take_until(text, ':') == "seval" && parse_label(take_until(text, ':')) && parse_label(text);
}

// Once KillWait is over, Slurm kills all that is in the step's cgroups every second, our own helpers too.
Result<Finished> run_despite_kills(Launch launch, Milliseconds until) {
  while (true) {
    launch.timeout = until - steady_clock();
    auto finished = run_program(launch);
    if (!finished || finished->status != 128 + SIGKILL) return finished;
    usleep(100'000);
  }
}

// The judge reads the user's records and logs, so it runs as the user, and inside the job.
Result<Finished> run_judge(const StepSetup& setup, const Settings& settings, const Recorder::State& record) {
  return run_despite_kills({.command = {tool_path(settings), "conclude", record.folder},
                            .input = record.events,
                            .environment = std::vector<std::string>{},
                            .user = setup.records.user,
                            .output_limit = 4096},
                           steady_clock() + 15'000);
}

}  // namespace

std::string report_ending(const StepSetup& setup, const Settings& settings, Watcher& watcher, StepSummary summary) {
  const BeginEvent& begin = setup.begin;
  EndEvent& end = summary.end;
  Recorder& recorder = *watcher.recorder();
  const bool is_first_node = begin.node_index == 0;
  const bool concludes = begin.leads && is_first_node;
  const bool is_past_limit = end.limit_due > 0 && end.at >= end.limit_due * 1000;
  const bool was_struck = signal_in(end.status) != 0 || summary.first_oom;
  bool is_eventful = was_struck || end.refused || outran_own_limit(begin, end) || (concludes && end.job_kills > 0) ||
                     recorder.state().is_open;
  if (!is_eventful && is_first_node) {
    if (concludes) recorder.open_if_others_did();
    is_eventful = recorder.wait(recorder_patience) && recorder.state().is_open;
  }

  std::optional<ControllerEvent> job;
  const bool is_in_doubt = concludes ? is_eventful || end.status != 0 : was_struck && end.stop == Stop::none;
  if (is_first_node && (is_in_doubt || is_past_limit)) (void)assign(job, ask_controller(begin.job));
  const bool job_was_killed = job && (job->state != "RUNNING" || job->preempted > 0);
  const bool limit_has_come = job ? job->time_limit > 0 && end.at >= job->ends * 1000 : is_past_limit;
  if (!is_eventful && !job_was_killed && !(is_first_node && limit_has_come)) return "";

  if (watcher.cgroups()) end.memory = watcher.cgroups()->tasks.memory_use();
  if (job) recorder.add(*job);
  recorder.add(end);
  const bool is_written = recorder.wait(recorder_patience);
  const auto record = recorder.state();
  const std::string own_line = step_line(begin, summary, job);
  if (!concludes) {
    if (!own_line.empty()) tell_job("seval: " + own_line);
    return "";
  }

  if (job_was_killed && setup.runs_script && watcher.cgroups()) wait_for_sruns(watcher.cgroups()->tasks);
  if (!is_written || record.failure) {
    tell_job(format("seval: the job's record was not written: {}",
                    record.failure ? record.failure->message : printable(record.folder) + " does not answer"));
  }
  const auto judged = run_judge(setup, settings, record);
  std::string_view lines = judged && judged->status == 0 ? std::string_view(judged->output) : "";
  const auto for_sacct = take_until(lines, '\n');
  if (!trim(lines).empty()) {
    tell_job(trim(lines));
  } else if (!own_line.empty()) {
    tell_job("seval: " + own_line);
  }
  return is_sacct_text(for_sacct) ? std::string(for_sacct) : "";
}

void store_in_sacct(const Settings& settings, Count job, const std::string& text, const std::string& cgroup) {
  if (settings.sacct_field == SacctField::none) return;
  const std::string_view field = name_of(settings.sacct_field);
  const Milliseconds until = steady_clock() + 20'000;
  const auto run = [&](std::string_view program, std::vector<std::string> words) {
    words.insert(words.begin(), slurm_program_path(settings, program));
    std::vector<std::string> environment;
    if (!variable("SLURM_CONF").empty()) environment.push_back(format("SLURM_CONF={}", variable("SLURM_CONF")));
    return run_despite_kills(
        {.command = words, .environment = environment, .cgroup = cgroup, .output_limit = 16 * mebibyte}, until);
  };
  // A short job can end before its row has reached the database.
  for (; steady_clock() < until; sleep(1)) {
    const auto rows = run("sacct", {"-nPX", format("--jobs={}", job), format("--format=JobIDRaw,{}", field)});
    if (!rows || rows->status != 0) {
      const std::string reason = rows ? printable(trim(rows->errors)) : rows.error().message;
      return slurm_info("seval: the verdict was not stored, as sacct failed: %s", reason.c_str());
    }
    for (auto row : split(rows->output, '\n')) {
      if (take_until(row, '|') != std::to_string(job)) continue;
      if (!row.empty() && !row.starts_with("seval:")) return;
      const auto set = run(
          "sacctmgr", {"-iQ", "modify", "job", "where", format("jobid={}", job), "set", format("{}={}", field, text)});
      if (!set || set->status == 0) return;
    }
  }
}

}  // namespace seval

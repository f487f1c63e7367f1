// The sruns of a script. These rules guess at what it does, so each stays silent where the script may be right.
#include <algorithm>
#include <utility>

#include "seval/lint/job_rules.hpp"
#include "seval/lint/script_rules.hpp"
#include "seval/readers/slurm_values.hpp"

namespace seval {
namespace {

// These stand in for options of srun.
bool sets_step_variable(const ShellCommand& command) {
  return std::ranges::any_of(command.words, [](const ShellWord& word) {
    return mentions_any(word.text, "SLURM_OVERLAP SLURM_EXACT SLURM_MEM_PER_ SRUN_CPUS_PER_TASK");
  });
}

class StepChecker {
 public:
  StepChecker(const SourcePtr& source, const ShellScript& script, const SlurmOptions& job, Findings& findings)
      : source_(source),
        script_(script),
        findings_(findings),
        job_has_pool_(std::ranges::any_of(job.all, sizes_the_pool)),
        job_has_cpus_(job.has_any("cpus-per-task cpus-per-gpu")),
        job_is_exclusive_(job.has("exclusive")),
        many_nodes_(slurm_min_nodes(job.text("nodes")) > 1U),
        set_by_variable_(std::ranges::any_of(script.commands, sets_step_variable)) {
    if (const auto memory = parse_slurm_size(job.text("mem"))) job_memory_ = *memory;
  }

  void check() {
    const ShellCommand* unawaited = nullptr;
    for (const ShellCommand& command : script_.commands) {
      if (findings_.full(source_)) return;
      const std::string_view program = command.program();
      if (program == "srun") {
        read_step(command);
      } else if (program == "done" && running_ && running_->command->loops > command.loops) {
        report_serial();  // the next round starts it again
      } else if (is_among(program, "wait kill else elif ;;")) {
        running_.reset();
      }
      if (command.job != 0 && program == "srun") unawaited = &command;
      if (command.job == 0 && command.is_work() && !is_pause(command)) unawaited = nullptr;
    }
    if (unawaited != nullptr && !script_.runs("wait")) {
      findings_.add(Rule::steps_not_awaited, place(*unawaited),
                    "the script ends while this step runs in the background, and Slurm then kills it",
                    "add wait at the end");
    }
  }

 private:
  struct BackgroundStep {
    const ShellCommand* command;
    bool takes_all_memory;
    bool takes_all_cpus;
  };

  Place place(const ShellCommand& command) const { return place_at(source_, command.program_words().front().offset); }

  // A short sleep spaces out the starts of steps, unless a loop polls with it.
  bool is_pause(const ShellCommand& command) const {
    return command.program() == "sleep" && !polls_ && to_integer<Count>(command.words.back().text).value_or(60) <= 5;
  }

  // Empty if a variable or an unknown option hides some of them.
  std::optional<SlurmOptions> read_options(const ShellCommand& command) {
    const std::span<const ShellWord> arguments = command.program_words().subspan(1);
    std::vector<PlacedWord> words;
    for (const ShellWord& word : arguments.first(std::min<std::size_t>(arguments.size(), 100))) {
      words.push_back({word.literal ? word.text : word.text + "$", place_at(source_, word.offset)});
    }
    Findings unread(findings_.target());
    SlurmOptions step = read_slurm_options(words, Program::srun, true, unread);
    read_eval_options(step, findings_);
    for (const Finding& one : unread.list()) {
      const bool is_ours = source_->line(one.place.line).substr(one.place.column - 1).starts_with("--eval-");
      if (is_ours && one.rule == Rule::unknown_option) findings_.add(one.rule, one.place, one.message, one.fix);
    }
    if (!unread.list().empty() || step.words_used == words.size() || set_by_variable_) return std::nullopt;
    // A variable where the program should be may hold more options, unless it starts a path.
    const std::string& program = words[step.words_used].text;
    if (program.starts_with('$') && !mentions(program, '/')) return std::nullopt;
    return step;
  }

  bool takes_all_memory(const SlurmOptions& step) const {
    if (!job_memory_ || step.has_any("mem-per-cpu mem-per-gpu")) return false;
    return !step.has("mem") || (*job_memory_ > 0 && parse_slurm_size(step.text("mem")).value_or(0) >= *job_memory_);
  }

  // Where the job sizes its tasks, only a step that starts all of them is sure to.
  bool takes_all_cpus(const SlurmOptions& step) const {
    if (step.has_any("exact exclusive cpus-per-task cpus-per-gpu")) return false;
    return !job_has_cpus_ || (!job_is_exclusive_ && !step.has_any("ntasks nodes ntasks-per-node"));
  }

  void read_step(const ShellCommand& command) {
    const std::optional<SlurmOptions> step = read_options(command);
    if (!step || job_has_pool_ || std::ranges::any_of(step->all, sizes_the_pool)) return;
    if (many_nodes_ && step->has_any("nodes nodelist relative ntasks exclude het-group")) return;
    if (many_nodes_ && !step->has("kill-on-bad-exit") && !command.substituted && !std::exchange(advised_, true)) {
      findings_.add(Rule::step_survives_failure, place(command),
                    "if one task of this step dies, those on other nodes run on, unless the site sets KillOnBadExit",
                    "add --kill-on-bad-exit=1");
    }
    if (step->has_any("overlap het-group")) return;
    if (running_ && running_->command->job != command.job) report_serial();
    if (command.job != 0) running_ = BackgroundStep{&command, takes_all_memory(*step), takes_all_cpus(*step)};
  }

  void report_serial() {
    const auto [command, memory, cpus] = *running_;
    if ((!memory && !cpus) || std::exchange(reported_serial_, true)) return;
    const std::string_view taken = !cpus ? "memory" : memory ? "memory and CPUs" : "CPUs";
    const std::string_view share = !cpus    ? "a part of --mem"
                                   : memory ? "-n, --exact and a part of --mem"
                                            : "-n and --exact";
    findings_.add(Rule::steps_run_serially, place(*command),
                  format("this step takes all of the job's {}, so the next srun waits for it", taken),
                  format("give each srun {}, or give the job --eval-jobs and --eval-mem-per-job", share));
  }

  const SourcePtr& source_;
  const ShellScript& script_;
  Findings& findings_;
  bool job_has_pool_;
  bool job_has_cpus_;
  bool job_is_exclusive_;
  bool many_nodes_;
  bool set_by_variable_;
  bool polls_ = script_.runs("while until");
  std::optional<Bytes> job_memory_;
  std::optional<BackgroundStep> running_;
  bool reported_serial_ = false;
  bool advised_ = false;
};

}  // namespace

void check_steps(const SourcePtr& source, const ShellScript& script, const SlurmOptions& job, Findings& findings) {
  StepChecker(source, script, job, findings).check();
}

}  // namespace seval

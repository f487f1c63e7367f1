// Signals and steps. These rules guess at what a script does, so each stays silent where the script may be right.
#include <algorithm>
#include <csignal>
#include <span>

#include "core/text.hpp"
#include "seval/lint/job_rules.hpp"
#include "seval/lint/script_rules.hpp"
#include "seval/readers/slurm_values.hpp"

namespace seval {
namespace {

// The command's words from its program on, without leading assignments.
std::span<const ShellWord> program_words(const ShellCommand& command) {
  const auto first = std::ranges::find_if(command.words, [](const ShellWord& word) {
    return !mentions(word.text, '=') && !is_among(word.text, "command env nohup");
  });
  return {first, command.words.end()};
}

std::string_view program_name(const ShellCommand& command) {
  const std::span<const ShellWord> words = program_words(command);
  return words.empty() ? "" : base_name(words.front().text);
}

// A keyword, a builtin or a small tool: not the job's work.
bool is_quick(std::string_view program) {
  return is_among(program,
                  " . : ;; [ [[ { } ! case cat cd conda date do done echo elif else esac exit export fi function for "
                  "hostname if kill local mkdir ml module printf pwd return scontrol set source test then time trap "
                  "true ulimit unset until while");
}

class CommandChecker {
 public:
  CommandChecker(const SourcePtr& source, const ShellScript& script, const SlurmOptions& job, Findings& findings)
      : source_(source), commands_(script.commands), job_(job), findings_(findings) {
    job_has_pool_ = std::ranges::any_of(job.all, sizes_the_pool);
    job_has_memory_ = job.has("mem");
    job_has_cpus_ = job.has("cpus-per-task") || job.has("cpus-per-gpu");
    many_nodes_ = slurm_min_nodes(job.text("nodes")).value_or(1) > 1;
  }

  void check_signal() const {
    const SlurmOption* option = job_.find("signal");
    const auto signal = slurm_warning_signal(job_.text("signal"));
    if (!signal || signal->number == SIGKILL || signal->number == SIGSTOP) return;
    const std::string name = signal_name(signal->number);
    const auto warn = [&](const std::string& message, const std::string& fix) {
      findings_.add(Rule::signal_never_arrives, option->place, message, fix);
    };
    const Seconds limit = slurm_time_limit(job_.text("time"));
    if (limit > 0 && std::cmp_greater_equal(signal->seconds, limit)) {
      return warn(format("{} is due before the job starts, so it comes before the program can be ready for it", name),
                  "give fewer seconds than the time limit has");
    }
    const ShellCommand* trap = find_trap(signal->number);
    if (!signal->batch_only && !may_start_steps()) {
      warn(format("{} goes only to job steps, and this script starts none", name),
           trap != nullptr ? format("write --signal=B:{} so that the trap gets it", name)
                           : "start the program with srun");
    } else if (!signal->batch_only && trap != nullptr && signal->number != SIGTERM && signal->number != SIGINT) {
      warn(format("{} goes only to job steps, so the script's trap for it never runs", name),
           format("write --signal=B:{}", name));
    } else if (!signal->batch_only || replaces_shell()) {
      return;
    } else if (trap == nullptr && find_trap(0) == nullptr && !may_source_a_trap()) {
      warn(format("{} goes only to the batch shell, which has no trap for it, so the program never sees it", name),
           "add a trap and run the program with '&' and wait, or start it with exec");
    } else if (trap != nullptr && !trap->words[1].text.empty() && !runs("wait") && !waits_in_a_loop()) {
      warn(format("the shell runs its trap for {} only after the foreground command has ended", name),
           "run the program with '&', then wait");
    }
  }

  void check_steps() {
    const bool set_by_variable = any_word([](const ShellWord& word) {
      return mentions_any(word.text, "SLURM_OVERLAP SLURM_EXACT SLURM_MEM_PER_ SRUN_CPUS_PER_TASK");
    });
    for (const ShellCommand& command : commands_) {
      const std::string_view program = program_name(command);
      if (program == "srun") {
        read_step(command, set_by_variable);
      } else if (is_among(program, "for while until")) {
        ++loop_depth_;
      } else if (program == "done" && loop_depth_ > 0) {
        if (running_ && running_->loop_depth == loop_depth_) report_serial(*running_);
        --loop_depth_;
      } else if (is_among(program, "wait else elif ;;")) {
        running_.reset();
      }
      if (program == "srun" && command.background) unawaited_ = &command;
      if (!command.background && !is_quick(program)) unawaited_ = nullptr;
    }
    if (unawaited_ != nullptr && !runs("wait")) {
      findings_.add(Rule::steps_not_awaited, place(*unawaited_),
                    "the script ends while this step runs in the background, and Slurm then kills it",
                    "add wait at the end");
    }
  }

  void check_scratch() const {
    for (const ShellCommand& command : commands_) {
      for (const ShellWord& word : command.words) {
        if (!mentions(word.text, "=/dev/shm") || word.text.starts_with('-')) continue;
        return findings_.add(Rule::shm_counts_as_memory, place_at(source_, word.offset),
                             "files in /dev/shm count against the job's memory limit",
                             "allow for them in --mem, or use a disk");
      }
    }
  }

 private:
  struct Step {
    const ShellCommand* command;
    std::size_t loop_depth;
    bool takes_all_memory;
    bool takes_all_cpus;
  };

  Place place(const ShellCommand& command) const { return place_at(source_, program_words(command).front().offset); }

  template <typename Predicate>
  bool any_word(Predicate predicate) const {
    return std::ranges::any_of(commands_, [&](const auto& one) { return std::ranges::any_of(one.words, predicate); });
  }

  bool runs(std::string_view program) const {
    return std::ranges::any_of(commands_, [&](const ShellCommand& one) { return program_name(one) == program; });
  }

  // "while kill -0 $pid; do sleep 5; done" lets a trap run between two sleeps.
  bool waits_in_a_loop() const { return runs("while") || runs("until"); }

  // MPI launchers start steps, and so may another script or a program that a variable names.
  bool may_start_steps() const {
    return any_word([](const ShellWord& word) { return mentions_any(word.text, "srun mpirun mpiexec ibrun"); }) ||
           std::ranges::any_of(commands_, [](const ShellCommand& command) {
             const std::string_view program = program_name(command);
             return program.ends_with(".sh") || program.starts_with('$') || is_among(program, "bash sh eval");
           });
  }

  bool replaces_shell() const {
    return std::ranges::any_of(commands_, [](const ShellCommand& command) {
      return program_name(command) == "exec" && program_words(command).size() > 1;
    });
  }

  bool may_source_a_trap() const {
    return std::ranges::any_of(commands_, [](const ShellCommand& command) {
      const std::span<const ShellWord> words = program_words(command);
      return words.size() > 1 && is_among(words[0].text, "source .") &&
             !mentions_any(words[1].text, "activate bashrc conda env profile");
    });
  }

  // Signal 0 is EXIT, whose trap bash also runs when a signal kills it.
  const ShellCommand* find_trap(int signal) const {
    const auto found = std::ranges::find_if(commands_, [&](const ShellCommand& command) {
      return command.words.size() > 2 && command.words[0].text == "trap" &&
             std::any_of(command.words.begin() + 2, command.words.end(), [&](const ShellWord& word) {
               return signal == 0 ? is_among(word.text, "EXIT 0")
                                  : !word.literal || parse_signal(word.text).value_or(0) == signal;
             });
    });
    return found == commands_.end() ? nullptr : &*found;
  }

  void read_step(const ShellCommand& command, bool set_by_variable) {
    const std::span<const ShellWord> arguments = program_words(command).subspan(1);
    std::vector<PlacedWord> words;
    for (const ShellWord& word : arguments.first(std::min<std::size_t>(arguments.size(), 100))) {
      words.push_back({word.literal ? word.text : word.text + "$", place_at(source_, word.offset)});
    }
    Findings unread(findings_.target());
    const SlurmOptions step = read_slurm_options(words, Program::srun, true, unread);
    read_eval_options(step, findings_);
    // A variable where the command should be may hold more options.
    const bool known = unread.list().empty() && step.words_used < words.size() &&
                       !words[step.words_used].text.starts_with('$') && !set_by_variable;
    const auto has_any = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::any_of(names, [&](std::string_view name) { return step.has(name); });
    };
    const bool picks_nodes = has_any({"nodes", "nodelist", "relative", "ntasks", "exclude", "het-group"});
    const bool is_evaluator_job = job_has_pool_ || std::ranges::any_of(step.all, sizes_the_pool);
    if (known && many_nodes_ && !picks_nodes && !step.has("kill-on-bad-exit") && !is_evaluator_job &&
        !command.substituted && !std::exchange(advised_, true)) {
      findings_.add(Rule::step_survives_failure, place(command),
                    "if one task of this step dies, those on other nodes run on, unless the site sets KillOnBadExit",
                    "add --kill-on-bad-exit=1");
    }
    if (!known || is_evaluator_job || step.has("overlap") || step.has("het-group") || (many_nodes_ && picks_nodes))
      return;
    if (running_) report_serial(*running_);
    if (!command.background) return;
    running_ = Step{&command, loop_depth_, job_has_memory_ && !has_any({"mem", "mem-per-cpu", "mem-per-gpu"}),
                    !job_has_cpus_ && !has_any({"exact", "exclusive", "cpus-per-task", "cpus-per-gpu"})};
  }

  void report_serial(const Step& step) {
    if ((!step.takes_all_memory && !step.takes_all_cpus) || std::exchange(reported_serial_, true)) return;
    const bool both = step.takes_all_memory && step.takes_all_cpus;
    findings_.add(
        Rule::steps_run_serially, place(*step.command),
        format("this step takes all of the job's {}, so the next srun waits for it", both ? "memory and CPUs"
                                                                                     : step.takes_all_memory ? "memory"
                                                                                                             : "CPUs"),
        format("give each srun {}, or give the job --eval-jobs and --eval-mem-per-job",
               both                    ? "--exact and its own --mem"
               : step.takes_all_memory ? "its own --mem"
                                       : "--exact"));
  }

  const SourcePtr& source_;
  const std::vector<ShellCommand>& commands_;
  const SlurmOptions& job_;
  Findings& findings_;
  bool job_has_pool_ = false;
  bool job_has_memory_ = false;
  bool job_has_cpus_ = false;
  bool many_nodes_ = false;
  std::size_t loop_depth_ = 0;
  std::optional<Step> running_;
  const ShellCommand* unawaited_ = nullptr;
  bool reported_serial_ = false;
  bool advised_ = false;
};

}  // namespace

void check_commands(const SourcePtr& source, const ShellScript& script, const SlurmOptions& job, Findings& findings) {
  CommandChecker checker(source, script, job, findings);
  checker.check_signal();
  checker.check_steps();
  checker.check_scratch();
}

}  // namespace seval

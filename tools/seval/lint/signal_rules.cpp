// Whether the signal of --signal reaches anything. This guesses at what a script does, so it stays silent where the
// script may be right.
#include <algorithm>
#include <csignal>
#include <utility>

#include "seval/lint/script_rules.hpp"
#include "seval/readers/slurm_values.hpp"

namespace seval {
namespace {

// MPI launchers start steps, and so may another script or a program that a variable names.
bool may_start_a_step(const ShellCommand& command) {
  const std::string_view program = command.program();
  if (program.ends_with(".sh") || program.starts_with('$') || is_among(program, "bash sh")) return true;
  return !is_among(program, "echo printf") && std::ranges::any_of(command.words, [&](const ShellWord& word) {
    return mentions_any(word.text, "srun mpirun mpiexec ibrun") ||
           (program == "eval" && mentions_any(word.text, "$ .sh"));
  });
}

bool replaces_the_shell(const ShellCommand& command) {
  return command.program() == "exec" && command.program_words().size() > 1;
}

bool may_source_a_trap(const ShellCommand& command) {
  const std::span<const ShellWord> words = command.program_words();
  return words.size() > 1 && is_among(words[0].text, "source .") &&
         !mentions_any(words[1].text, "activate bashrc conda env profile");
}

// Signal 0 is EXIT, whose trap bash also runs when a signal kills it.
const ShellCommand* find_trap(const ShellScript& script, int signal) {
  const auto found = std::ranges::find_if(script.commands, [&](const ShellCommand& command) {
    return command.words.size() > 2 && command.words[0].text == "trap" &&
           std::any_of(command.words.begin() + 2, command.words.end(), [&](const ShellWord& word) {
             return signal == 0 ? is_among(word.text, "EXIT 0")
                                : !word.literal || parse_signal(word.text).value_or(0) == signal;
           });
  });
  return found == script.commands.end() ? nullptr : &*found;
}

// A trap runs during a wait for a background command, and between two rounds of a loop.
bool lets_a_trap_run(const ShellScript& script) {
  const bool waits = script.runs("wait while until");
  return std::ranges::any_of(script.commands, [&](const ShellCommand& command) {
    return command.job != 0 ? waits : command.loops > 0 && command.is_work() && !command.substituted;
  });
}

}  // namespace

void check_warning_signal(const ShellScript& script, const SlurmOptions& job, Findings& findings) {
  const auto signal = slurm_warning_signal(job.text("signal"));
  if (!signal || signal->number == SIGKILL || signal->number == SIGSTOP) return;
  const std::string name = signal_name(signal->number);
  const auto warn = [&](const std::string& message, const std::string& fix) {
    findings.add(Rule::signal_never_arrives, job.find("signal")->place, message, fix);
  };
  const auto any_command = [&](auto predicate) { return std::ranges::any_of(script.commands, predicate); };
  const ShellCommand* trap = find_trap(script, signal->number);
  const bool handled = trap != nullptr && !trap->words[1].text.empty();  // an empty trap ignores the signal
  const Seconds limit = slurm_time_limit(job.text("time"));

  if (limit > 0 && std::cmp_greater_equal(signal->seconds, limit)) {
    warn(format("{} is due before the job starts, so it comes before the program can be ready for it", name),
         "give fewer seconds than the time limit has");
  } else if (!signal->batch_only && !any_command(may_start_a_step)) {
    warn(format("{} goes only to job steps, and this script starts none", name),
         handled ? format("write --signal=B:{} so that the trap gets it", name) : "start the program with srun");
  } else if (!signal->batch_only && handled && signal->number != SIGTERM && signal->number != SIGINT) {
    warn(format("{} goes only to job steps, so the script's trap for it never runs", name),
         format("write --signal=B:{}", name));
  } else if (!signal->batch_only || any_command(replaces_the_shell)) {
    return;
  } else if (trap == nullptr && find_trap(script, 0) == nullptr && !any_command(may_source_a_trap)) {
    warn(format("{} goes only to the batch shell, which has no trap for it, so the program never sees it", name),
         "add a trap and run the program with '&' and wait, or start it with exec");
  } else if (handled && !lets_a_trap_run(script)) {
    warn(format("the shell runs its trap for {} only after the foreground command has ended", name),
         "run the program with '&', then wait");
  }
}

}  // namespace seval

// seval phase. A mark that cannot be made is no reason to fail the job, so that is only a warning.
#include <algorithm>

#include "seval/arguments.hpp"
#include "seval/step_client.hpp"
#include "seval/supervisor.hpp"

namespace seval {
namespace {

void warn_unmarked(const std::string& reason) { say(format("the phase was not marked: {}", reason)); }

void mark_phase(const std::string& socket, const std::string& phase) {
  if (!socket.empty()) {
    if (const auto marked = ask_step(socket, MarkRequest{phase}); !marked) warn_unmarked(marked.error().message);
  } else if (const auto relayed = relay_from_salloc({"phase", phase}); relayed && !*relayed) {
    warn_unmarked(relayed->error().message);
  }
}

int run_as_phase(const std::string& socket, const std::string& phase, Words command,
                 std::optional<Milliseconds> timeout) {
  if (socket.empty()) mark_phase(socket, phase);
  const auto name_phase = [](const StepRequest& request, const Grant& /*grant*/) {
    setenv(wrapped_variable, std::get<WrapRequest>(request).phase.c_str(), 1);
  };
  const auto ran = supervise({socket, WrapRequest{phase, program_name(command)}, command, timeout, name_phase});
  if (ran) {
    CommandEvent ended = *ran;
    ended.name = program_name(command);
    return pass_ending_on(ended);
  }
  if (ran.error().past_deadline || socket.empty()) {
    say(format("{} was not run: {}", quote(program_name(command)), printable(ran.error().reason)));
    return ran.error().past_deadline ? timeout_exit : own_failure_exit;
  }
  warn_unmarked(printable(ran.error().reason));
  return run_as_phase("", phase, command, timeout);
}

}  // namespace

int run_phase(Words words) {
  std::vector<std::string> name;
  std::vector<std::string> command;
  std::optional<Milliseconds> timeout;
  Arguments arguments("phase",
                      "Mark the job's phase, or run a command as one. Outside a job there is nothing to mark.");
  arguments.positional("NAME", name, 1, 1, "Letters, digits and . _ : - ; 'teardown' says that the work is done");
  arguments.option(
      "--timeout", "90s|5m|2h", [&](std::string_view value) { return assign(timeout, parse_duration(value)); },
      "Stop the command after that long, and exit 124");
  arguments.after_dashes("COMMAND...", command, "Run it; the teardown deadline stops it in place of its step");
  if (const auto code = arguments.parse(words)) return *code;
  const auto phase = parse_phase(name[0]);
  const bool has_dashes = std::find(words.begin(), words.end(), std::string_view("--")) != words.end();
  if (!phase || ((timeout || has_dashes) && command.empty())) {
    say(phase ? "a command must follow --" : format("phase: {}", phase.error().message));
    return usage_error;
  }
  if (!command.empty()) return run_as_phase(find_step_socket(), *phase, words.last(command.size()), timeout);
  mark_phase(find_step_socket(), *phase);
  return 0;
}

}  // namespace seval

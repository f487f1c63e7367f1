// Runs the command of `seval exec` or `seval phase`, passes signals on to it, and stops its whole tree when its time
// is up.
#pragma once

#include "core/messages.hpp"
#include "seval/commands.hpp"

namespace seval {

struct Supervision {
  std::string socket{};  // empty to run with no watcher
  StepRequest request{};
  Words command{};
  std::optional<Milliseconds> timeout{};
  void (*prepare)(const StepRequest&, const Grant&) = nullptr;  // in the command's process, just before exec
};

// A refusal means that the command did not run.
Result<CommandEvent, Refusal> supervise(const Supervision& supervision);

// The default name of a command.
std::string program_name(Words command);

int exit_code_of(const CommandEvent& command);

// Says why the command was stopped, if it was. If a signal killed it, this process dies by the same.
int pass_ending_on(const CommandEvent& command);

}  // namespace seval

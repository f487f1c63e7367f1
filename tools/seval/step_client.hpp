// seval's end of the step's socket (see core/messages.hpp).
#pragma once

#include "core/messages.hpp"
#include "node/system.hpp"
#include "seval/commands.hpp"

namespace seval {

// Empty outside a job's step.
std::string find_step_socket();

Result<Fd> connect_to_step(const std::string& address);

// Nothing if the watcher has hung up.
std::optional<StepReply> receive_reply(const Fd& connection);

// Sleeps before another try, longer each time.
void back_off(int tries);

// For a request that has one reply. A refusal is an error.
Result<StepReply> ask_step(const std::string& address, const StepRequest& request);

// salloc's shell is in a job but on no node of it. There, this runs `seval WORDS` in a step and returns its output.
std::optional<Result<std::string>> relay_from_salloc(std::vector<std::string> words);

}  // namespace seval

// A supervised command should get each signal once, whoever sends it and to however many processes.
#pragma once

#include <sys/signalfd.h>

#include "core/record.hpp"
#include "seval/process_tree.hpp"

namespace seval {

// Whether the terminal or Slurm sent this to the command as well as to us.
bool reached_command_too(const signalfd_siginfo& signal, pid_t command);

// Sends SIGTERM to the tree, but leaves what runs under another seval to that one.
void terminate_tree(const ProcessTree& tree, Stop reason);

// The reason, if this came from the terminate_tree() of a seval above us.
std::optional<Stop> order_from_above(const signalfd_siginfo& signal);

}  // namespace seval

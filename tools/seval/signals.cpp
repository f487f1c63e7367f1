#include "seval/signals.hpp"

#include <csignal>
#include <set>

#include "node/system.hpp"

namespace seval {
namespace {

constexpr int order_tag = 0x5e7a1000;  // plus the reason

bool terminal_signalled_our_group(const signalfd_siginfo& signal) {
  const bool is_ours_alone = signal.ssi_signo == SIGALRM || (signal.ssi_signo == SIGHUP && getsid(0) == getpid());
  return signal.ssi_code == SI_KERNEL && !is_ours_alone;
}

// Slurm signals either its task alone, or many processes at once.
bool slurm_signalled(pid_t command, const signalfd_siginfo& signal) {
  const auto sender = static_cast<pid_t>(signal.ssi_pid);
  if (sender == getppid() || inspect_process(sender).name != "slurmstepd") return false;
  const std::string own_cgroups = read_file("/proc/self/cgroup").value_or("");
  if (own_cgroups == read_file(format("/proc/{}/cgroup", command)).value_or("")) return true;
  // Outside Slurm's cgroups only `scancel --full` finds it, by the batch script's process group.
  const bool ends_the_job = signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGCONT;
  return !ends_the_job && own_cgroups.find("/step_batch/") != std::string::npos;
}

}  // namespace

bool reached_command_too(const signalfd_siginfo& signal, pid_t command) {
  return getpgid(command) == getpgrp() && (terminal_signalled_our_group(signal) || slurm_signalled(command, signal));
}

void terminate_tree(const ProcessTree& tree, Stop reason) {
  std::set<pid_t> left_to_others;
  for (const auto& process : tree.list()) {
    const bool is_anothers = left_to_others.contains(process.parent);
    if (is_anothers || process.name == "seval") left_to_others.insert(process.pid);
    // srun would answer with SIGKILL for its step, which gets its own SIGTERM at the deadline.
    if (is_anothers || (reason == Stop::deadline && process.name == "srun")) continue;
    sigqueue(process.pid, SIGTERM, {.sival_int = order_tag + static_cast<int>(reason)});
    kill(process.pid, SIGCONT);
  }
}

std::optional<Stop> order_from_above(const signalfd_siginfo& signal) {
  for (const Stop reason : {Stop::timeout, Stop::deadline}) {
    if (signal.ssi_code == SI_QUEUE && signal.ssi_int == order_tag + static_cast<int>(reason)) return reason;
  }
  return std::nullopt;
}

}  // namespace seval

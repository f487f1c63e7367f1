#include "seval/supervisor.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <memory>

#include "core/step_line.hpp"
#include "node/sockets.hpp"
#include "seval/signals.hpp"
#include "seval/step_client.hpp"

namespace seval {
namespace {

constexpr Milliseconds longest_timeout_grace = 10'000;

struct Start {
  const Supervision& supervision;
  const Fd& connection;
  std::optional<StepReply> reply{};
};

// Runs in a child that shares our memory until it calls exec, so what it leaves in `reply` reaches its parent.
int become_command(void* argument) noexcept {
  auto& [supervision, connection, reply] = *static_cast<Start*>(argument);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (connection) {
    send_packet(connection, encode(supervision.request));
    reply = receive_reply(connection);
  } else {
    reply = Grant{};
  }
  if (!reply || !std::holds_alternative<Grant>(*reply)) _exit(own_failure_exit);
  supervision.prepare(supervision.request, std::get<Grant>(*reply));
  execvp(supervision.command[0], supervision.command.data());
  const int code = errno == ENOENT ? 127 : 126;
  say(system_error("run", supervision.command[0]).message);
  _exit(code);
}

// Returns once the child has called exec or ended. Not fork, whose copying is a large part of a short command's cost;
// and not vfork, whose wait would add each command that awaits its turn to the node's load average.
pid_t start_command(Start& start) {
  Pipe running = make_pipe();
  if (!running.reader) return -1;
  const std::size_t size = 96 * 1024 + start.supervision.command.size_bytes();  // execvp may copy the list of words
  const auto stack = std::make_unique_for_overwrite<char[]>(size);              // NOLINT(*-c-arrays)
  const pid_t child = clone(become_command, stack.get() + size / 16 * 16, CLONE_VM | SIGCHLD, &start);
  running.writer = Fd();
  char nothing = 0;
  if (child > 0) (void)TEMP_FAILURE_RETRY(read(running.reader.get(), &nothing, 1));
  return child;
}

class RunningCommand {
 public:
  RunningCommand(pid_t child, const ProcessTree& tree, const Fd& connection, std::optional<Milliseconds> timeout)
      : child_(child),
        tree_(tree),
        connection_(connection),
        is_connected_(connection),
        timeout_(timeout),
        time_left_(timeout) {
    sigset_t passed_on;
    sigfillset(&passed_on);
    for (const int stop : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&passed_on, stop);  // we stop with the command
    sigprocmask(SIG_BLOCK, &passed_on, nullptr);
    signals_ = Fd(signalfd(-1, &passed_on, SFD_CLOEXEC));
  }

  // Once it is being stopped, the whole tree gets the grace, not just its first process.
  CommandEvent wait() {
    const auto tree_lingers = [this] { return is_terminating_ && kill_rounds_ < 50 && !tree_.list().empty(); };
    while (reap() && (!has_ended_ || tree_lingers())) wait_for_news();
    event_.wall = steady_clock() - started_;
    if (is_connected_) send_packet(connection_, encode(CommandDone{event_.status, event_.stop == Stop::timeout}));
    while (is_connected_) take_reply();
    return outcome_.value_or(event_);
  }

 private:
  // False once no child is left.
  bool reap() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended != child_) continue;
      has_ended_ = true;
      event_.status = status;
    }
    return ended == 0;
  }

  // Time is counted in short naps, so that a suspend does not count.
  void wait_for_news() {
    const Milliseconds nap = time_left_ ? std::min<Milliseconds>(*time_left_, 500) : -1;
    const Milliseconds before = steady_clock();
    std::array<pollfd, 2> sources{{{signals_.get(), POLLIN, 0}, {is_connected_ ? connection_.get() : -1, POLLIN, 0}}};
    poll(sources.data(), sources.size(), static_cast<int>(nap));
    if (time_left_) *time_left_ -= std::min(steady_clock() - before, nap + 1000);
    if (sources[0].revents != 0) pass_signal_on();
    if (sources[1].revents != 0) take_reply();
    if (!time_left_ || *time_left_ > 0) return;
    if (event_.stop == Stop::none)
      return stop(Stop::timeout, std::clamp<Milliseconds>(*timeout_ / 3, 1000, longest_timeout_grace));
    for (const auto& process : tree_.list()) kill(process.pid, SIGKILL);
    ++kill_rounds_;
    time_left_ = 100;
  }

  void pass_signal_on() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof signal) != sizeof signal || signal.ssi_signo == SIGCHLD) return;
    if (const auto reason = order_from_above(signal)) return terminate_once(*reason);
    if (!has_ended_ && !reached_command_too(signal, child_)) kill(child_, static_cast<int>(signal.ssi_signo));
  }

  void take_reply() {
    const auto reply = receive_reply(connection_);
    if (reply && std::holds_alternative<StopOrder>(*reply)) {
      if (event_.stop == Stop::none && !has_ended_) stop(Stop::deadline, std::get<StopOrder>(*reply).grace);
      return;
    }
    if (reply && std::holds_alternative<CommandEvent>(*reply)) outcome_ = std::get<CommandEvent>(*reply);
    is_connected_ = false;
  }

  void stop(Stop reason, Milliseconds grace) {
    event_.stop = reason;
    time_left_ = grace;
    terminate_once(reason);
  }

  void terminate_once(Stop reason) {
    if (!std::exchange(is_terminating_, true)) terminate_tree(tree_, reason);
  }

  pid_t child_;
  const ProcessTree& tree_;
  const Fd& connection_;
  bool is_connected_;
  std::optional<Milliseconds> timeout_;
  std::optional<Milliseconds> time_left_;
  Fd signals_;
  Milliseconds started_ = steady_clock();
  bool has_ended_ = false;
  bool is_terminating_ = false;
  int kill_rounds_ = 0;
  CommandEvent event_;
  std::optional<CommandEvent> outcome_;
};

}  // namespace

Result<CommandEvent, Refusal> supervise(const Supervision& supervision) {
  const ProcessTree tree;
  (void)std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, children leave no status
  const Milliseconds began = steady_clock();
  for (int tries = 0;; back_off(tries++)) {
    const Milliseconds turned_away = steady_clock() - began;
    const auto connection = supervision.socket.empty() ? Fd() : connect_to_step(supervision.socket);
    if (!connection) return Refusal{connection.error().message};
    Start start{supervision, *connection};
    const pid_t child = start_command(start);
    const auto& reply = start.reply;
    if (child < 0) return Refusal{system_error("start a process").message};
    if (reply && std::holds_alternative<Grant>(*reply)) {
      CommandEvent event = RunningCommand(child, tree, *connection, supervision.timeout).wait();
      event.waited += turned_away;
      return event;
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (reply && std::holds_alternative<Refusal>(*reply)) return std::get<Refusal>(*reply);
    if (WIFSIGNALED(status)) return CommandEvent{.status = status};
  }
}

std::string program_name(Words command) { return std::string(base_name(command[0]).substr(0, longest_command_name)); }

int exit_code_of(const CommandEvent& command) {
  if (command.stop == Stop::timeout || command.stop == Stop::deadline) return timeout_exit;
  return command.stop == Stop::oom ? 128 + SIGKILL : shell_status(command.status);
}

int pass_ending_on(const CommandEvent& command) {
  const std::string name = quote(command.name);
  if (command.stop == Stop::oom) {
    say(format("{} was OOM-killed: it ran out of memory at {}", name,
               command.scope == OomScope::step ? format("the command's limit of {}", format_size(command.limit))
                                               : format("the {}'s limit, not its own", name_of(command.scope))));
  } else if (exit_code_of(command) == timeout_exit && command.stop != Stop::none) {
    say(format("{} was stopped at {}. This was {}", name,
               command.stop == Stop::deadline ? "the teardown deadline" : "its timeout",
               not_oom(command.peak, command.limit)));
  } else if (WIFSIGNALED(command.status)) {
    // A shell's loop ends on Ctrl-C only if its child dies of it.
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(command.status));
    prctl(PR_SET_DUMPABLE, 0);
    (void)std::signal(WTERMSIG(command.status), SIG_DFL);
    (void)std::raise(WTERMSIG(command.status));
    sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
  }
  return exit_code_of(command);
}

}  // namespace seval

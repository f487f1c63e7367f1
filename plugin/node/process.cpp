#include "node/process.hpp"

#include <grp.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "core/text.hpp"
#include "node/system.hpp"

namespace seval {
namespace {

// Not every descriptor of slurmstepd is close-on-exec, and none may reach a user's process.
void close_others_on_exec() {
  constexpr unsigned close_range_cloexec = 1U << 2U;
  if (syscall(SYS_close_range, 3U, ~0U, close_range_cloexec) == 0) return;
  const long most = std::min(sysconf(_SC_OPEN_MAX), 1L << 20);  // before Linux 5.11
  for (int descriptor = 3; descriptor < most; ++descriptor) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

// Allocates nothing. The descriptor is closed by exec.
void write_zero(const char* path) { (void)!write(open(path, O_WRONLY | O_CLOEXEC), "0", 1); }

bool become(const Identity& user) {
  write_zero("/proc/self/oom_score_adj");  // a user's process must not inherit slurmstepd's immunity
  close_others_on_exec();
  return chdir("/") == 0 && setgroups(user.groups.size(), user.groups.data()) == 0 &&
         setresgid(user.gid, user.gid, user.gid) == 0 && setresuid(user.uid, user.uid, user.uid) == 0;
}

// Runs between fork and exec in a threaded process, so it allocates nothing. Returns only on failure.
void start_child(const Launch& launch, char* const* command, char* const* environment, std::array<int, 3> streams) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (!launch.cgroup.empty()) write_zero(launch.cgroup.c_str());
  for (int& stream : streams) stream = fcntl(stream, F_DUPFD_CLOEXEC, 3);  // clear of the numbers they move to
  for (int target = 0; target < 3; ++target) {
    if (dup2(streams.at(static_cast<std::size_t>(target)), target) < 0) return;
  }
  if (!launch.user || become(*launch.user)) execvpe(command[0], command, environment);
}

// Reads every pipe to its end.
Status collect(const Launch& launch, Milliseconds deadline, std::array<pollfd, 3> pipes,
               std::array<std::string, 3>& texts) {
  std::vector<char> block(65536);
  while (std::any_of(pipes.begin(), pipes.end(), [](const pollfd& pipe) { return pipe.fd >= 0; })) {
    const Milliseconds left = std::min<Milliseconds>(deadline - steady_clock(), INT32_MAX);
    if (left <= 0)
      return fail("{} did not answer within {} s", launch.command[0], divide_up<Milliseconds>(launch.timeout, 1000));
    if (poll(pipes.data(), pipes.size(), static_cast<int>(left)) <= 0) continue;
    for (std::size_t index = 0; index < pipes.size(); ++index) {
      if (pipes.at(index).revents == 0) continue;
      const auto got = TEMP_FAILURE_RETRY(read(pipes.at(index).fd, block.data(), block.size()));
      if (got <= 0) pipes.at(index).fd = -1;
      if (got > 0) texts.at(index).append(block.data(), static_cast<std::size_t>(got));
      if (texts.at(index).size() > launch.output_limit) return fail("{} printed too much", launch.command[0]);
    }
  }
  return {};
}

// A process stuck on a dead file server never ends, so even this wait is bounded.
std::optional<int> reap(pid_t child, Milliseconds deadline) {
  for (useconds_t pause = 50;; pause = std::min(pause * 2, 20'000U)) {
    int status = 0;
    const pid_t ended = waitpid(child, &status, WNOHANG);
    if (ended == child) return status;
    if (ended < 0 || steady_clock() > deadline) return std::nullopt;
    usleep(pause);
  }
}

}  // namespace

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));  // NOLINT(*-const-cast)
  pointers.push_back(nullptr);
  return pointers;
}

Result<Finished> run_program(const Launch& launch) {
  const std::string& program = launch.command.at(0);
  const auto command = c_strings(launch.command);
  const auto environment = launch.environment ? c_strings(*launch.environment) : std::vector<char*>{};
  const Fd input(memfd_create("input", MFD_CLOEXEC));
  std::array pipes{make_pipe(), make_pipe(), make_pipe()};
  auto& [output, errors, failure] = pipes;
  if (!input || !output.reader || !errors.reader || !failure.reader || !write_all(input.get(), launch.input) ||
      lseek(input.get(), 0, SEEK_SET) != 0) {
    return system_error("run", program);
  }
  const pid_t child = fork();
  if (child < 0) return system_error("run", program);
  if (child == 0) {
    start_child(launch, command.data(), launch.environment ? environment.data() : environ,
                {input.get(), output.writer.get(), errors.writer.get()});
    const auto reason = static_cast<char>(errno);
    _exit(write(failure.writer.get(), &reason, 1) == 1 ? 127 : 126);
  }
  for (auto& pipe : pipes) pipe.writer = Fd();

  const Milliseconds deadline = steady_clock() + launch.timeout;
  std::array<std::string, 3> texts;
  const auto readable = [](const Pipe& pipe) { return pollfd{pipe.reader.get(), POLLIN, 0}; };
  const auto collected = collect(launch, deadline, {readable(output), readable(errors), readable(failure)}, texts);
  const auto status = collected ? reap(child, deadline) : std::nullopt;
  if (!status) {
    if (waitpid(child, nullptr, WNOHANG) == 0) kill(child, SIGKILL);
    reap(child, steady_clock() + 1000);
    return collected ? fail("{} did not end", program) : collected.error();
  }
  if (!texts[2].empty()) {
    errno = static_cast<unsigned char>(texts[2][0]);
    return system_error("run", program);
  }
  return Finished{shell_status(*status), std::move(texts[0]), std::move(texts[1])};
}

}  // namespace seval

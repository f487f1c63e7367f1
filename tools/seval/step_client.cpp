#include "seval/step_client.hpp"

#include <sys/socket.h>

#include <filesystem>

#include "node/process.hpp"
#include "node/sockets.hpp"
#include "seval/process_tree.hpp"

namespace seval {

std::string find_step_socket() {
  if (const auto own = variable(socket_variable); !own.empty()) return std::string(own);
  // A launcher may have cleared the environment, as `env -i` does.
  for (pid_t pid = getppid(); pid > 1; pid = inspect_process(pid).parent) {
    const std::string variables = read_file(format("/proc/{}/environ", pid)).value_or("");
    for (auto entry : split(variables, '\0')) {
      if (take_until(entry, '=') == socket_variable) return std::string(entry);
    }
  }
  return "";
}

Result<Fd> connect_to_step(const std::string& address) {
  auto connection = connect_to(address);
  if (!connection) return connection;
  // Once a step is over, anyone can take its address. In a user namespace, root shows as nobody.
  constexpr uid_t nobody = 65534;
  const uid_t owner = peer_user(*connection);
  if (owner != 0 && owner != nobody && owner != getuid()) return fail("the step's socket belongs to user {}", owner);
  return connection;
}

std::optional<StepReply> receive_reply(const Fd& connection) {
  std::array<char, longest_message> buffer;  // NOLINT(*-member-init): recv fills it
  auto size = TEMP_FAILURE_RETRY(recv(connection.get(), buffer.data(), buffer.size(), 0));
  // A watcher that hangs up on an unread request causes one error, ahead of its last words.
  if (size < 0) size = recv(connection.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size <= 0) return std::nullopt;
  auto reply = decode<StepReply>({buffer.data(), static_cast<std::size_t>(size)});
  return reply ? std::move(*reply) : Refusal{reply.error().message};
}

void back_off(int tries) { usleep((1000U << std::min(tries, 9)) + static_cast<useconds_t>(getpid() % 1000)); }

Result<StepReply> ask_step(const std::string& address, const StepRequest& request) {
  for (int tries = 0; tries < 30; back_off(tries++)) {
    const auto connection = connect_to_step(address);
    if (!connection) return connection.error();
    send_packet(*connection, encode(request));
    const auto reply = receive_reply(*connection);
    if (!reply) continue;
    const auto* refusal = std::get_if<Refusal>(&*reply);
    return refusal != nullptr ? Result<StepReply>(Error{printable(refusal->reason)}) : *reply;
  }
  return fail("the step's watcher is too busy");
}

std::optional<Result<std::string>> relay_from_salloc(std::vector<std::string> words) {
  const bool is_salloc_shell = !variable("SLURM_JOB_ID").empty() && !variable("SLURM_SPANK_SEVAL_JOB").empty() &&
                               variable("SLURM_TASK_PID").empty();
  if (!is_salloc_shell) return std::nullopt;
  words.insert(words.begin(), {"srun", "--overlap", "--quiet", "--nodes=1", "--ntasks=1",
                               std::filesystem::read_symlink("/proc/self/exe")});
  const auto step = run_program({.command = words});
  if (!step) return step.error();
  if (step->status != 0) return fail("srun failed: {}", printable(trim(step->errors)));
  return Result(step->output);
}

}  // namespace seval

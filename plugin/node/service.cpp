#include "node/service.hpp"

#include <linux/filter.h>
#include <netinet/in.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "node/sockets.hpp"

namespace seval {
namespace {

constexpr std::size_t most_silent_clients = 64;

// Empty if the kernel has no randomness to give.
std::string random_word() {
  std::uint64_t number = 0;
  return getrandom(&number, sizeof number, GRND_NONBLOCK) == sizeof number ? format("{:016x}", number) : "";
}

// Has the kernel drop datagrams that do not start as the key does, so that another user cannot crowd marks out.
bool admit_only(const Fd& port, std::string_view key) {
  constexpr std::uint32_t udp_header = 8;
  std::uint32_t start = 0;
  std::memcpy(&start, key.data(), sizeof start);
  std::array<sock_filter, 4> code{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, udp_header),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ntohl(start), 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, 256), BPF_STMT(BPF_RET | BPF_K, 0)}};
  const sock_fprog program{code.size(), code.data()};
  return setsockopt(port.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0;
}

}  // namespace

Service::Service(Loop& loop, uid_t user, bool takes_plain_marks, Handlers handlers)
    : loop_(loop), user_(user), handlers_(std::move(handlers)), address_("@seval-" + random_word()) {
  const int yes = 1;
  if (auto listener = listen_at(address_, SOCK_SEQPACKET)) listener_ = std::move(*listener);
  setsockopt(listener_.get(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);  // each packet then names its sender
  loop_.watch(listener_.get(), EPOLLIN, [this] { accept_client(); });
  if (takes_plain_marks) open_port();
}

void Service::close_doors() {
  loop_.unwatch(std::exchange(listener_, {}).get());
  loop_.unwatch(std::exchange(port_, {}).get());
  while (!clients_.empty()) hang_up(clients_.begin()->first);
}

void Service::open_port() {
  key_ = random_word();
  Fd port(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (key_.empty() || bind(port.get(), generic, length) != 0 || getsockname(port.get(), generic, &length) != 0) return;
  admit_only(port, key_);
  port_ = std::move(port);
  port_number_ = ntohs(address.sin_port);
  loop_.watch(port_.get(), EPOLLIN, [this] { take_plain_marks(); });
}

std::vector<std::pair<const char*, std::string>> Service::variables() const {
  return {{socket_variable, listener_ ? address_ : ""},
          {"SEVAL_MARK", port_ ? format("/dev/udp/127.0.0.1/{}", port_number_) : ""},
          {"SEVAL_MARK_KEY", port_ ? key_ : ""}};
}

void Service::take_plain_marks() {
  std::array<char, 256> buffer{};
  for (int taken = 0; port_ && taken < 512; ++taken) {
    const auto size = recv(port_.get(), buffer.data(), buffer.size(), 0);
    if (size < 0) return;
    std::string_view text(buffer.data(), static_cast<std::size_t>(size));
    if (take_until(text, ' ') == key_) handlers_.on_plain_mark(trim(text));
  }
}

void Service::accept_client() {
  // Slurm gives slurmstepd the job's limit on open files, and needs most of them itself.
  rlimit files{};
  if (most_clients_ == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0) {
    most_clients_ = std::clamp<rlim_t>(files.rlim_cur / 2, 4, 1536);
  }
  Fd connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!connection) return static_cast<void>(usleep(1000));  // out of descriptors: do not spin
  if (peer_user(connection) != user_) {
    send_packet(connection, encode(Refusal{"this step belongs to another user"}));
    return;
  }
  const bool is_full = clients_.size() >= most_clients_;
  if (silent_.size() >= most_silent_clients || (is_full && !silent_.empty())) {
    hang_up(*silent_.begin());
  } else if (is_full) {
    return;
  }
  const ClientId client = ++last_client_;
  loop_.watch(connection.get(), EPOLLIN, [this, client] { receive(client); });
  clients_.emplace(client, std::move(connection));
  silent_.insert(client);
}

void Service::receive(ClientId client) {
  std::array<char, longest_message> buffer;  // NOLINT(*-member-init): recvmsg fills it
  iovec data{buffer.data(), buffer.size()};
  // With room for the credentials alone, the kernel closes any descriptors that were sent along.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  msghdr packet{nullptr, 0, &data, 1, control.data(), control.size(), 0};
  const auto size = recvmsg(clients_.at(client).get(), &packet, MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN) return;
  const cmsghdr* header = size > 0 ? CMSG_FIRSTHDR(&packet) : nullptr;
  if (header != nullptr && header->cmsg_type == SCM_CREDENTIALS) {
    ucred sender{};
    std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
    const auto request = decode<StepRequest>({buffer.data(), static_cast<std::size_t>(size)});
    // A connection carries one request, and after it only the command's end.
    if (request && (silent_.erase(client) > 0) != std::holds_alternative<CommandDone>(*request)) {
      return handlers_.on_request(client, sender.pid, *request);
    }
    reply(client, Refusal{"the watcher did not understand the request"});
  }
  hang_up(client);
  handlers_.on_hangup(client);
}

void Service::reply(ClientId client, const StepReply& message) {
  if (const auto found = clients_.find(client); found != clients_.end()) send_packet(found->second, encode(message));
}

void Service::hang_up(ClientId client) {
  silent_.erase(client);
  if (const auto connection = clients_.extract(client)) loop_.unwatch(connection.mapped().get());
}

}  // namespace seval

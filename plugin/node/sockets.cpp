#include "node/sockets.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>

namespace seval {
namespace {

bool attach(int (*action)(int, const sockaddr*, socklen_t), const Fd& socket, const std::string& address) {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  if (address.size() >= sizeof name.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  address.copy(name.sun_path, address.size());
  if (address.starts_with('@')) name.sun_path[0] = '\0';
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + address.size());
  return TEMP_FAILURE_RETRY(action(socket.get(), reinterpret_cast<const sockaddr*>(&name), length)) == 0;
}

}  // namespace

Result<Fd> listen_at(const std::string& address, int type) {
  Fd listener(socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!attach(bind, listener, address) || listen(listener.get(), SOMAXCONN) != 0) {
    return system_error("listen at", address);
  }
  return listener;
}

Result<Fd> connect_to(const std::string& address) {
  Fd connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!attach(connect, connection, address)) return system_error("reach the step's watcher");
  return connection;
}

bool send_packet(const Fd& socket, std::string_view packet) {
  return send(socket.get(), packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

uid_t peer_user(const Fd& socket) {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = 0};
  socklen_t length = sizeof peer;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return peer.uid;
}

}  // namespace seval

// Unix sockets. An address that starts with @ is abstract: it needs no file, and so no shared folder.
#pragma once

#include <string>

#include "node/system.hpp"

namespace seval {

// The listener does not block.
Result<Fd> listen_at(const std::string& address, int type);
// A connection for packets.
Result<Fd> connect_to(const std::string& address);

bool send_packet(const Fd& socket, std::string_view packet);
uid_t peer_user(const Fd& socket);

}  // namespace seval

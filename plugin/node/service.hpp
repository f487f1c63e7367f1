// The step's two doors: a Unix socket for seval, open to the job's user alone, and a loopback port for marks from
// plain bash, open to whoever knows the step's key. What clients can make it hold is bounded.
#pragma once

#include <set>

#include "core/messages.hpp"
#include "node/loop.hpp"

namespace seval {

using ClientId = std::uint64_t;

class Service {
 public:
  struct Handlers {
    std::function<void(ClientId, pid_t sender, const StepRequest&)> on_request;
    std::function<void(ClientId)> on_hangup;
    std::function<void(std::string_view phase)> on_plain_mark;
  };

  Service(Loop& loop, uid_t user, bool takes_plain_marks, Handlers handlers);
  ~Service() { close_doors(); }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  // The variables that lead to the doors. One that could not be opened is empty.
  std::vector<std::pair<const char*, std::string>> variables() const;

  // These do nothing for a client that has gone. Neither calls on_hangup.
  void reply(ClientId client, const StepReply& message);
  void hang_up(ClientId client);
  // Waiters are turned away first, so that there is always room for a running command's nested calls and marks.
  bool has_room_for_a_waiter() const { return clients_.size() < most_clients_ / 2; }
  // Handles the marks that have been sent so far.
  void take_plain_marks();
  void close_doors();

 private:
  void open_port();
  void accept_client();
  void receive(ClientId client);

  Loop& loop_;
  uid_t user_;
  Handlers handlers_;
  std::string address_;
  std::string key_;
  Fd listener_;
  Fd port_;
  std::uint16_t port_number_ = 0;
  std::size_t most_clients_ = 0;
  ClientId last_client_ = 0;
  std::map<ClientId, Fd> clients_;
  std::set<ClientId> silent_;
};

}  // namespace seval

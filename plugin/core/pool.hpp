// Shares memory and CPUs among commands, in the order in which they asked.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "core/options.hpp"

namespace seval {

struct Demand {
  Role role = Role::shared;
  Bytes memory = 0;
  Count cores = 0;
};

class Pool {
 public:
  using Ticket = std::uint64_t;
  struct Turn {
    Ticket ticket = 0;
    std::vector<Count> cpus{};
  };

  // `jobs` is how many of a role may run at once; 0 for any number.
  Pool(Bytes memory, std::vector<Count> cpus, PerRole<Count> jobs = {});

  Bytes memory() const { return memory_; }
  Count cores() const { return cores_; }

  // Refuses a demand that can never fit.
  Status join(Ticket ticket, const Demand& demand);
  // The next command that may start. One that waits for memory or cores is never overtaken, so none starves.
  std::optional<Turn> next_turn();
  // Whether it is waiting or running.
  void leave(Ticket ticket);

 private:
  struct Holder {
    Demand demand;
    std::vector<Count> cpus;
  };

  Bytes memory_;
  Count cores_;
  PerRole<Count> jobs_;
  Bytes free_memory_;
  std::vector<Count> free_cpus_;
  PerRole<Count> running_{};
  std::deque<std::pair<Ticket, Demand>> waiting_;
  std::map<Ticket, Holder> holders_;
};

}  // namespace seval

#include "core/pool.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace seval {

Pool::Pool(Bytes memory, std::vector<Count> cpus, PerRole<Count> jobs)
    : memory_(memory),
      cores_(static_cast<Count>(cpus.size())),
      jobs_(jobs),
      free_memory_(memory),
      free_cpus_(std::move(cpus)) {}

Status Pool::join(Ticket ticket, const Demand& demand) {
  if (demand.memory > memory_) {
    return fail("the command needs {}, but its pool has only {}", format_size(demand.memory), format_size(memory_));
  }
  if (demand.cores > cores_) return fail("the command needs {} cores, but its pool has only {}", demand.cores, cores_);
  waiting_.emplace_back(ticket, demand);
  return {};
}

std::optional<Pool::Turn> Pool::next_turn() {
  const auto first = std::find_if(waiting_.begin(), waiting_.end(), [this](const auto& waiter) {
    const Role role = waiter.second.role;
    return jobs_[role] == 0 || running_[role] < jobs_[role];
  });
  if (first == waiting_.end()) return std::nullopt;
  const auto [ticket, demand] = *first;
  if (demand.memory > free_memory_ || demand.cores > free_cpus_.size()) return std::nullopt;
  waiting_.erase(first);

  std::sort(free_cpus_.begin(), free_cpus_.end());
  const auto taken = free_cpus_.begin() + demand.cores;
  Turn turn{ticket, {free_cpus_.begin(), taken}};
  free_cpus_.erase(free_cpus_.begin(), taken);
  free_memory_ -= demand.memory;
  ++running_[demand.role];
  holders_.emplace(ticket, Holder{demand, turn.cpus});
  return turn;
}

void Pool::leave(Ticket ticket) {
  const auto holder = holders_.extract(ticket);
  if (!holder) {
    std::erase_if(waiting_, [ticket](const auto& waiter) { return waiter.first == ticket; });
    return;
  }
  const auto& [demand, cpus] = holder.mapped();
  free_cpus_.insert(free_cpus_.end(), cpus.begin(), cpus.end());
  free_memory_ += demand.memory;
  --running_[demand.role];
}

}  // namespace seval

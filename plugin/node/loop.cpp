#include "node/loop.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include "core/text.hpp"

namespace seval {

Loop::Loop() : poller_(epoll_create1(EPOLL_CLOEXEC)), doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  watch(doorbell_.get(), EPOLLIN, [this] { run_posted(); });
}

void Loop::run() {
  while (running_) {
    try {
      turn();
    } catch (const std::exception& error) {
      say(format("internal error: {}", error.what()));
    }
  }
}

// One event a turn, so that none is stale, and a busy descriptor goes to the back of the line.
void Loop::turn() {
  const auto next = std::min_element(timers_.begin(), timers_.end(), [](const auto& left, const auto& right) {
    return left.second.due < right.second.due;
  });
  Milliseconds timeout = -1;
  if (next != timers_.end()) {
    timeout = std::min<Milliseconds>(next->second.due - steady_clock(), INT32_MAX);
    if (timeout <= 0) return timers_.extract(next).mapped().action();
  }
  epoll_event event{};
  if (epoll_wait(poller_.get(), &event, 1, static_cast<int>(timeout)) != 1) return;
  const Action action = watched_.at(event.data.fd);  // a copy, since it may unwatch itself
  action();
}

void Loop::watch(int descriptor, std::uint32_t events, Action action) {
  epoll_event event{.events = events, .data = {.fd = descriptor}};
  if (epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor, &event) == 0) watched_[descriptor] = std::move(action);
}

void Loop::unwatch(int descriptor) {
  if (watched_.erase(descriptor) > 0) epoll_ctl(poller_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

void Loop::after(const void* timer, Milliseconds delay, Action action) {
  timers_[timer] = {steady_clock() + delay, std::move(action)};
}

void Loop::post(Action action) {
  {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(action));
  }
  eventfd_write(doorbell_.get(), 1);
}

void Loop::run_posted() {
  eventfd_t rings = 0;
  eventfd_read(doorbell_.get(), &rings);
  std::vector<Action> actions;
  {
    const std::lock_guard lock(mutex_);
    actions.swap(posted_);
  }
  for (const auto& action : actions) action();
}

}  // namespace seval

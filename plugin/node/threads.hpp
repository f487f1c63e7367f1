// Work that may hang runs in a thread of its own, so that whoever waits for it can give up.
#pragma once

#include <chrono>
#include <csignal>
#include <future>
#include <optional>
#include <thread>

#include "core/units.hpp"

namespace seval {

// The thread is detached, so `work` must own all that it uses. It takes none of its host's signals.
template <class Work>
auto start_thread(Work work) {
  struct SignalsBlocked {
    sigset_t before{};
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } blocked;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &blocked.before);
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

template <class T>
std::optional<T> wait_at_most(Milliseconds patience, std::future<T> result) {
  if (result.wait_for(std::chrono::milliseconds(patience)) != std::future_status::ready) return std::nullopt;
  return result.get();
}

}  // namespace seval

// Work that may hang runs in a thread of its own, so that whoever waits for it can give up.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "core/units.hpp"

namespace seval {

// The thread is detached, so `work` must own all that it uses. It takes none of its host's signals. Throws if it cannot
// start.
void run_in_thread(std::function<void()> work);

// A call that does `work`, and the future of its result.
template <class Work>
auto with_future(Work work) {
  auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
  return std::pair(std::function<void()>([task] { (*task)(); }), task->get_future());
}

template <class Work>
auto start_thread(Work work) {
  auto [call, result] = with_future(std::move(work));
  run_in_thread(std::move(call));
  return std::move(result);
}

template <class T>
std::optional<T> wait_at_most(Milliseconds patience, std::future<T> result) {
  if (result.wait_for(std::chrono::milliseconds(patience)) != std::future_status::ready) return std::nullopt;
  return result.get();
}

}  // namespace seval

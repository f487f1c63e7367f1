// One thread that sleeps until a descriptor is ready, a timer is due or another thread has work for it.
#pragma once

#include <sys/epoll.h>

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "node/system.hpp"
#include "node/threads.hpp"

namespace seval {

class Loop {
 public:
  using Action = std::function<void()>;

  Loop();
  explicit operator bool() const { return poller_ && doorbell_; }
  // Returns after quit().
  void run();

  // These are for the loop's own thread.
  void quit() { running_ = false; }
  void watch(int descriptor, std::uint32_t events, Action action);
  void unwatch(int descriptor);
  // A timer is known by an address of its owner's choice, and replaces the one before it.
  void after(const void* timer, Milliseconds delay, Action action);
  void cancel(const void* timer) { timers_.erase(timer); }

  // These are for any thread, and for the children in which contain_spank runs hooks, which share our memory.
  void post(Action action);
  template <class Work>
  auto call(Work work) {
    auto [action, result] = with_future(std::move(work));
    post(std::move(action));
    return std::move(result);
  }

 private:
  struct Timer {
    Milliseconds due;
    Action action;
  };
  void turn();
  void run_posted();

  Fd poller_;
  Fd doorbell_;
  bool running_ = true;
  std::map<int, Action> watched_;
  std::map<const void*, Timer> timers_;
  std::mutex mutex_;
  std::vector<Action> posted_;
};

}  // namespace seval

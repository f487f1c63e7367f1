// Keeps track of the job's time limit, and strikes when only the teardown reserve is left of it.
//
// Every node of every step acts on its own clock. One watcher polls the controller and tells the others of changes,
// so that calls do not grow with steps or nodes.
#pragma once

#include "core/messages.hpp"
#include "node/loop.hpp"

namespace seval {

// Both may block, and are called in threads of their own.
struct Controller {
  std::function<Result<ControllerEvent>()> ask{};
  std::function<void(const LimitNotice&)> tell_steps{};
};

struct DeadlineSetup {
  Seconds reserve = 0;
  std::optional<Seconds> due{};  // the limit, if known; 0 for none
  bool polls = false;
  std::string address{};  // the socket on which slurmd delivers notices; empty for none
};

class Deadline {
 public:
  Deadline(std::shared_ptr<Loop> loop, Controller controller, DeadlineSetup setup, std::function<void()> strike);
  ~Deadline();
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

  // False for a job with no reserve.
  bool has_passed() const;
  Seconds due() const { return setup_.due.value_or(0); }
  // Until the deadline, or for a job with no reserve until its limit.
  std::optional<Seconds> left() const;
  // From SIGTERM to SIGKILL.
  Milliseconds grace() const { return std::min<Milliseconds>(setup_.reserve * 1000 / 3, 30'000); }

  void suspend();
  void resume(Milliseconds suspended);
  // Asks the controller first, unless the job has done that too often.
  void when_fresh(Loop::Action action);

 private:
  Milliseconds remaining() const { return (due() - setup_.reserve) * 1000 - wall_clock(); }
  void schedule();
  void ask();
  void take_answer(const Result<ControllerEvent>& answer);
  void listen_for_notices();
  void take_notice();

  std::shared_ptr<Loop> loop_;
  Controller controller_;
  DeadlineSetup setup_;
  std::function<void()> strike_;
  std::shared_ptr<Deadline*> self_ = std::make_shared<Deadline*>(this);  // null once we are gone, for late answers
  Fd listener_;
  bool has_struck_ = false;
  bool is_suspended_ = false;
  bool is_asking_ = false;
  int notices_owed_ = 0;
  Milliseconds last_asked_ = steady_clock();
  Milliseconds budget_spent_until_ = 0;
  std::vector<Loop::Action> awaiting_answer_;
};

}  // namespace seval

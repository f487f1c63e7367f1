#include "node/deadline.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstring>

#include "node/sockets.hpp"

namespace seval {
namespace {

constexpr Milliseconds poll_interval = 60'000;
constexpr Milliseconds last_look = 3000;  // before the deadline, in case the limit was extended since the last poll

// A job may have ten fresh answers at once, and then one in ten seconds.
constexpr Milliseconds cost_of_asking = 10'000;
constexpr Milliseconds asking_budget = 10 * cost_of_asking;

}  // namespace

Deadline::Deadline(std::shared_ptr<Loop> loop, Controller controller, DeadlineSetup setup, std::function<void()> strike)
    : loop_(std::move(loop)), controller_(std::move(controller)), setup_(std::move(setup)), strike_(std::move(strike)) {
  has_struck_ = has_passed();  // a step that starts after the deadline is part of the teardown
  if (!setup_.address.empty()) listen_for_notices();
  schedule();
}

Deadline::~Deadline() {
  *self_ = nullptr;
  loop_->cancel(this);
  loop_->cancel(&last_asked_);
  loop_->unwatch(listener_.get());
  if (listener_) unlink(setup_.address.c_str());
}

bool Deadline::has_passed() const { return setup_.reserve > 0 && due() > 0 && !is_suspended_ && remaining() <= 0; }

std::optional<Seconds> Deadline::left() const {
  return due() > 0 ? std::optional(std::max<Seconds>(remaining() / 1000, 0)) : std::nullopt;
}

void Deadline::suspend() {
  is_suspended_ = true;
  schedule();
}

// Slurm stops the job's clock two seconds before it freezes the tasks, so the controller has the last word.
void Deadline::resume(Milliseconds suspended) {
  is_suspended_ = false;
  if (due() > 0) setup_.due = due() + suspended / 1000 + 2;
  if (setup_.polls) {
    notices_owed_ = 1;
    ask();
  }
  schedule();
}

void Deadline::schedule() {
  loop_->cancel(this);
  loop_->cancel(&last_asked_);
  if (setup_.reserve == 0 || is_suspended_) return;
  if (!has_passed()) {
    has_struck_ = false;
    if (due() > 0) loop_->after(this, remaining(), [this] { schedule(); });
  } else if (!std::exchange(has_struck_, true)) {
    strike_();
  }
  if (!setup_.polls || is_asking_) return;
  Milliseconds next_poll = last_asked_ + (setup_.due ? poll_interval : cost_of_asking) - steady_clock();
  if (due() > 0 && remaining() > last_look) next_poll = std::min(next_poll, remaining() - last_look + 1);
  loop_->after(&last_asked_, next_poll, [this] { ask(); });
}

void Deadline::when_fresh(Loop::Action action) {
  const Milliseconds now = steady_clock();
  if (!is_asking_) {
    if (budget_spent_until_ - now >= asking_budget) return action();
    budget_spent_until_ = std::max(budget_spent_until_, now) + cost_of_asking;
  }
  awaiting_answer_.push_back(std::move(action));
  ask();
}

void Deadline::ask() {
  if (is_asking_) return;
  start_thread([loop = loop_, self = self_, ask = controller_.ask] {
    loop->post([self, answer = ask()] {
      if (*self != nullptr) (*self)->take_answer(answer);
    });
  });
  is_asking_ = true;
  last_asked_ = steady_clock();
}

void Deadline::take_answer(const Result<ControllerEvent>& answer) {
  is_asking_ = false;
  if (answer && (answer->state == "RUNNING" || answer->state == "SUSPENDED")) {
    const auto notice = LimitNotice::of(*answer);
    // Twice, for a step that was just starting the first time.
    if (notice.due != setup_.due) notices_owed_ = 2;
    setup_.due = notice.due;
    if (setup_.polls && notices_owed_ > 0) {
      --notices_owed_;
      start_thread([tell = controller_.tell_steps, notice] { tell(notice); });
    }
  }
  schedule();
  for (const auto& action : std::exchange(awaiting_answer_, {})) action();
}

void Deadline::listen_for_notices() {
  mkdir(setup_.address.substr(0, setup_.address.rfind('/')).c_str(), 0700);
  unlink(setup_.address.c_str());
  auto listener = listen_at(setup_.address, SOCK_STREAM);
  if (!listener) return say(listener.error().message);
  listener_ = std::move(*listener);
  loop_->watch(listener_.get(), EPOLLIN, [this] { take_notice(); });
}

// slurmd writes the sender's uid, a length and the text, and hangs up. Any user can ask it to.
void Deadline::take_notice() {
  const Fd connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  const timeval patience{.tv_sec = 1, .tv_usec = 0};
  if (setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0) return;
  const std::string packet = read_all(connection.get(), longest_message).value_or("");
  std::array<std::uint32_t, 2> header{};
  if (packet.size() < sizeof header) return;
  std::memcpy(header.data(), packet.data(), sizeof header);
  const auto notice = decode<LimitNotice>(std::string_view(packet).substr(sizeof header));
  if (!notice || ntohl(header[0]) != getuid()) return;
  setup_.due = notice->due;
  schedule();
}

}  // namespace seval

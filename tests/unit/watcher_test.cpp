// The watcher with its real threads and sockets, on a fake cgroup tree.
#include "node/watcher.hpp"

#include <sys/socket.h>

#include <atomic>

#include "folder.hpp"
#include "node/sockets.hpp"
#include "results.hpp"
#include "seval/step_client.hpp"

using namespace seval;

namespace {

class WatchedStep {
 public:
  WatchedStep() {
    for (const char* cgroup : {"cg/job/", "cg/job/step_batch/user/"}) {
      for (const char* file : {"max", "high", "swap.max", "oom.group", "events", "events.local"}) {
        folder.put(format("{}memory.{}", cgroup, file), "");
      }
    }
    folder.put("proc/77/cgroup", "0::/job/step_batch/user/task_0\n");
    folder.put("records/.keep", "");
  }
  WatchedStep(const WatchedStep&) = delete;
  WatchedStep& operator=(const WatchedStep&) = delete;
  ~WatchedStep() {
    if (!ended_.valid()) return;
    watcher_->recorder()->wait(60'000);
    loop_->post([this] { loop_->quit(); });
    ended_.wait();
  }

  Status start() {
    const auto ask = [asked = asked, limit = limit]() -> Result<ControllerEvent> {
      ++*asked;
      return ControllerEvent{.state = "RUNNING", .ends = *limit, .time_limit = 60};
    };
    watcher_.emplace(loop_, setup, Controller{ask, [told = told](const LimitNotice& notice) { *told = notice.due; }});
    address = watcher_->variables().front().second;
    ended_ = start_thread([loop = loop_] { loop->run(); });
    return loop_->call([this] { return watcher_->add_task(77); }).get();
  }
  StepSummary finish() {
    return loop_->call([this] { return watcher_->finish(); }).get();
  }

  template <class Kind>
  std::vector<Kind> recorded() {
    REQUIRE(watcher_->recorder()->wait(60'000));
    const auto text = read_file(watcher_->recorder()->state().folder + "/batch.n1").value_or("");
    std::vector<Kind> events;
    for (const auto line : split(text, '\n')) {
      if (const auto event = decode<Kind>(line)) events.push_back(*event);
    }
    return events;
  }

  test::Folder folder;
  StepSetup setup{.begin = {.cluster = "c", .job = 9, .step = "batch", .node = "n1"},
                  .records = {{getuid(), getgid()}, folder.path("records")},
                  .runs_script = true,
                  .mounts = {folder.path("cg"), folder.path("proc")}};
  std::string address;
  std::shared_ptr<std::atomic<int>> asked = std::make_shared<std::atomic<int>>();
  std::shared_ptr<std::atomic<Seconds>> limit = std::make_shared<std::atomic<Seconds>>(wall_clock() / 1000 + 3600);
  std::shared_ptr<std::atomic<Seconds>> told = std::make_shared<std::atomic<Seconds>>();

 private:
  std::shared_ptr<Loop> loop_ = std::make_shared<Loop>();
  std::optional<Watcher> watcher_;
  std::future<void> ended_;
};

}  // namespace

TEST_CASE("a quiet step leaves no trace", "[watcher]") {
  WatchedStep step;
  value_of(step.start());
  step.finish();
  CHECK(step.recorded<BeginEvent>().empty());
  CHECK(*step.asked == 0);
  CHECK(value_of(list_folder(step.folder.path("records"))).size() == 1);
  CHECK(value_of(read_file(step.folder.path("cg/job/memory.max"))).empty());
}

TEST_CASE("limits are exact, never raise the site's, and are refused if they cannot be set", "[watcher]") {
  WatchedStep step;
  step.setup.plan.has_resources = true;
  step.setup.begin.limit = 100;
  step.setup.begin.job_limit = gibibyte;
  step.folder.put("cg/job/memory.max", "450\n");
  if (GENERATE(true, false)) {
    value_of(step.start());
    CHECK(value_of(read_file(step.folder.path("cg/job/memory.max"))) == "450");
    CHECK(value_of(read_file(step.folder.path("cg/job/step_batch/user/memory.max"))) == "100");
  } else {
    std::filesystem::remove(step.folder.path("cg/job/step_batch/user/memory.max"));
    CHECK(refused(step.start(), "cannot be enforced on n1"));
  }
}

TEST_CASE("an OOM is put down to the limit that ran out", "[watcher]") {
  const OomScope scope = GENERATE(OomScope::step, OomScope::job, OomScope::node);
  WatchedStep step;
  step.folder.put("cg/job/memory.events.local", "oom 4\n");
  value_of(step.start());
  if (scope == OomScope::step) step.folder.put("cg/job/step_batch/user/memory.events.local", "oom 1\n");
  if (scope == OomScope::job) step.folder.put("cg/job/memory.events.local", "oom 5\n");
  step.folder.put("cg/job/step_batch/user/memory.events", "oom_kill 1\n");
  value_of(ask_step(step.address, MarkRequest{"after"}));
  step.finish();
  const auto ooms = step.recorded<OomEvent>();
  REQUIRE(ooms.size() == 1);
  CHECK(ooms[0].scope == scope);
  CHECK(ooms[0].at <= step.recorded<MarkEvent>().at(0).at);
}

TEST_CASE("a job that ran out of memory gets room to report, unless its limit has changed", "[watcher]") {
  const auto [meanwhile, afterwards] = GENERATE(table<Bytes, Bytes>({{200, 216}, {216, 216}, {100, 100}}));
  WatchedStep step;
  step.folder.put("cg/job/memory.max", std::to_string(200 * mebibyte));
  value_of(step.start());
  step.folder.put("cg/job/memory.max", std::to_string(meanwhile * mebibyte));
  step.folder.put("cg/job/memory.events.local", "oom 1\n");
  step.finish();
  CHECK(value_of(read_file(step.folder.path("cg/job/memory.max"))) == std::to_string(afterwards * mebibyte));
}

TEST_CASE("a flood of marks from many clients is thinned, and keeps its last", "[watcher]") {
  WatchedStep step;
  value_of(step.start());
  std::vector<std::future<bool>> clients(4);
  for (auto& client : clients) {
    client = start_thread([address = step.address] {
      bool marked = true;
      for (int mark = 0; mark < 400; ++mark) marked = marked && ask_step(address, MarkRequest{"flood"});
      return marked;
    });
  }
  for (auto& client : clients) CHECK(client.get());
  CHECK(refused(ask_step(step.address, MarkRequest{"a\nb"}), "\\x0a"));
  value_of(ask_step(step.address, MarkRequest{"Teardown"}));
  step.finish();
  const auto marks = step.recorded<MarkEvent>();
  CHECK(marks.size() > 1000);
  CHECK(marks.size() < 1300);
  CHECK(marks.back().phase == "teardown");
}

TEST_CASE("garbage and silent clients do not shut the next one out", "[watcher]") {
  WatchedStep step;
  value_of(step.start());
  Dice dice;
  std::vector<Fd> clients(300);
  for (Fd& client : clients) {
    client = std::move(*connect_to(step.address));
    if (dice.heads()) send_packet(client, dice.heads() ? dice.bytes(20'000) : encode(CommandDone{}));
  }
  value_of(ask_step(step.address, MarkRequest{"served"}));
  CHECK(step.recorded<MarkEvent>().size() == 1);
}

TEST_CASE("time-left is fresh, but cannot flood the controller", "[watcher]") {
  WatchedStep step;
  value_of(step.start());
  const auto left = [&] { return std::get<TimeLeft>(value_of(ask_step(step.address, TimeLeft{}))).left.value_or(-1); };
  CHECK(left() <= 3600);
  *step.limit += 3600;
  CHECK(left() > 3600);
  for (int call = 0; call < 200; ++call) left();
  CHECK(*step.asked < 20);
}

TEST_CASE("the deadline stops work, spares teardown and refuses latecomers", "[watcher]") {
  WatchedStep step;
  step.setup.deadline = {.reserve = 30, .due = *step.limit, .polls = true};
  value_of(step.start());
  const auto wrap = [&](const std::string& phase) {
    Fd connection = std::move(*connect_to(step.address));
    send_packet(connection, encode(WrapRequest{phase}));
    CHECK(std::holds_alternative<Grant>(receive_reply(connection).value()));
    return connection;
  };
  const Fd work = wrap("work");
  const Fd teardown = wrap("teardown");
  *step.limit = wall_clock() / 1000 + 30;
  value_of(ask_step(step.address, TimeLeft{}));

  CHECK(std::get<StopOrder>(receive_reply(work).value()).grace == 10'000);
  send_packet(teardown, encode(CommandDone{}));
  CHECK(std::get<CommandEvent>(receive_reply(teardown).value()).stop == Stop::none);
  CHECK(refused(ask_step(step.address, WrapRequest{"work"}), "deadline has passed"));
  CHECK(refused(ask_step(step.address, ExecRequest{}), "deadline has passed"));
  wrap("teardown");
  CHECK(step.recorded<DeadlineEvent>().at(0).cut_short);
  for (int tries = 0; tries < 30 && *step.told != *step.limit;) back_off(tries++);
  CHECK(*step.told == *step.limit);
}

TEST_CASE("events wait while the record folder is away, and the surplus is counted", "[watcher]") {
  const test::Folder folder;
  const auto recorder = std::make_shared<Recorder>(RecordPlace{{getuid(), getgid()}, folder.path("records")},
                                                   BeginEvent{.step = "0", .node = "n1"});
  recorder->allow_writing();
  constexpr Count commands = 6000;
  for (Count command = 0; command < commands; ++command) recorder->add(CommandEvent{.name = std::string(200, 'x')});
  REQUIRE(recorder->wait(60'000));
  CHECK(recorder->state().failure);

  folder.put("records/.keep", "");
  recorder->add(EndEvent{});
  REQUIRE(recorder->wait(60'000));
  CHECK_FALSE(recorder->state().failure);
  const std::string text = value_of(read_file(recorder->state().folder + "/0.n1"));
  Count accounted_for = 0;
  for (const auto line : split(trim(text), '\n')) {
    const Event event = value_of(decode<Event>(line));
    if (std::holds_alternative<CommandEvent>(event)) ++accounted_for;
    if (const auto* lost = std::get_if<LostEvent>(&event)) accounted_for += lost->events;
  }
  CHECK(accounted_for == commands);
  CHECK(text.size() < mebibyte);
  CHECK(text.ends_with("end .\n"));
}

// Users keep records for years. These lines and paths are format 1: add to them, but never change them.
#include "core/record.hpp"

#include "results.hpp"

namespace seval {
namespace {

constexpr std::string_view format_1_begin =
    "begin format=1 at=1700000000000 cluster=a%20b job=1042 array_job=1040 array_task=0 attempt=1 "
    "job_started=1700000000 job_name=caf%C3%A9 step=3 node=n1 node_index=1 leads=1 command=make has_options=1 "
    "limited=1 role=build limit=1048576 job_limit=2097152 step_time_limit=60 teardown=30 warning_signal=10 "
    "warning_lead=20 .";

}  // namespace

TEST_CASE("every key and value of a stored record is read") {
  const std::string_view line = GENERATE(
      as<std::string_view>{}, format_1_begin, "mark at=1 phase=train .",
      "oom at=1 scope=job limit=2 kills=3 peak=4 processes=5 cache=6 shared=7 .", "oom at=1 scope=node .",
      "deadline at=1 cut_short=1 .",
      "command at=1 wall=2 waited=3 cpu=4 phase=work name=x role=verify status=9 stop=oom scope=job limit=5 peak=6 .",
      "command stop=timeout kills=1 .", "command stop=killed .",
      "controller at=1 state=TIMEOUT requeued=1 started=2 ends=3 time_limit=4 preempted=5 output=/o errors=/e .",
      "end at=1 status=9 stop=deadline srun_fails=1 refused=1 peak=2 processes=3 cache=4 shared=5 job_kills=6 "
      "limit_due=7 suspended=8 .",
      "lost at=1 events=2 .");
  CHECK(encode(value_of(decode<Event>(line))) == line);
}

TEST_CASE("a key that a stored record leaves out keeps its meaning") {
  const auto command = value_of(decode<CommandEvent>("command ."));
  CHECK((command.role == Role::shared && command.stop == Stop::none && command.scope == OomScope::step));
}

TEST_CASE("a stored record is looked for where it was put") {
  const auto begin = value_of(decode<BeginEvent>(format_1_begin));
  CHECK(record_root("", "/home/u", 7) == "/home/u/.local/state/seval");
  CHECK(record_root("/records", "/home/u", 7) == "/records/7");
  CHECK(attempt_folder(begin) + "/" + step_file_name(begin) == "a b/1/1042/1700000000-1/3.n1");
}

}  // namespace seval

#include "core/step_line.hpp"

#include <csignal>

#include "catch.hpp"

using namespace seval;

TEST_CASE("a step's line tells memory from time") {
  BeginEvent begin{.step = "3", .node = "n1", .command = "train\x1b", .limit = gibibyte};
  StepSummary summary{.end = {.at = 70'000, .status = SIGKILL, .memory = {.peak = 100 * mebibyte}}};
  const ControllerEvent timed_out{.state = "TIMEOUT", .ends = 60};
  const auto line_has = [&](const std::optional<ControllerEvent>& job, const std::string& part) {
    const std::string line = step_line(begin, summary, job);
    UNSCOPED_INFO(line);
    return line.find(part) != std::string::npos;
  };

  CHECK(step_line(begin, summary, ControllerEvent{.state = "CANCELLED"}).empty());
  CHECK(step_line(begin, summary, std::nullopt).empty());
  CHECK(line_has(timed_out, "step 3 (train\\x1b) hit the job's time limit. This was not OOM"));
  CHECK(line_has(timed_out, "100M of 1G"));

  SECTION("by the clock, when the controller is silent") {
    summary.end.limit_due = 60;
    CHECK(line_has(std::nullopt, "the job's time limit"));
  }
  SECTION("the step's own limit") {
    begin.step_time_limit = 60;
    CHECK(line_has(ControllerEvent{.state = "RUNNING"}, "its own time limit"));
  }
  SECTION("an OOM before the limit is the cause, and one after it is not") {
    summary.first_oom = OomEvent{.at = 59'000, .limit = gibibyte};
    CHECK(line_has(timed_out, "the step's limit of 1G"));
    summary.first_oom->at = 61'000;
    CHECK(line_has(timed_out, "time limit; memory ran out only afterwards"));
  }
}

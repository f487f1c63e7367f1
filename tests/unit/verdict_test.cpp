#include "results.hpp"
#include "verdict_fixture.hpp"

namespace seval {
namespace {

Story after_failed_srun() { return Story().step("0", 1).oom(2).end(3, SIGKILL); }

TEST_CASE("an exit status alone is never an OOM or a timeout") {
  CHECK(ruling(Story().exit(1, 0)) == "completed work completed");
  for (const int code : {1, 124, 128, 193, 255}) CHECK(ruling(Story().exit(1, code)) == "failed work failed");
  for (const int code : {129, 137, 192}) CHECK(ruling(Story().exit(1, code)) == "signal work signal");
  CHECK(ruling(Story().mark("train", 1).end(2, SIGSEGV)) == "signal train signal");
}

TEST_CASE("a job that ends badly after an OOM kill is oom") {
  CHECK(ruling(Story().oom(1, OomScope::job).exit(2, 137)) == "oom work oom");
  CHECK(ruling(after_failed_srun().exit(4, 1)) == "oom work failed");
  CHECK(ruling(Story().mark("load", 1).step("0", 2).oom(3).end(601, SIGTERM).killed("TIMEOUT", 600)) ==
        "oom load timeout");
  CHECK(ruling(Story().oom(3).killed("CANCELLED", 100)) == "oom work cancelled");
  SECTION("a step that began beside the victim is no sign of going on") {
    CHECK(ruling(Story().step("0", 1).oom(2).end(9, SIGKILL).step("1", 5).end(20, 0).exit(21, 1)) == "oom work failed");
  }
  SECTION("nor is what a trap does after the kill") {
    CHECK(ruling(after_failed_srun().step("1", 601).end(602, 0).mark("teardown", 601).killed("TIMEOUT", 600)) ==
          "oom work timeout");
  }
  SECTION("the script cancels its job in the second of the kill") {
    CHECK(ruling(Story().step("0", 1).oom(5.1).told("RUNNING", 5.3).end(5.2, SIGKILL).killed("CANCELLED", 5)) ==
          "oom work cancelled");
  }
}

TEST_CASE("a job that visibly went on is judged by its end") {
  CHECK(ruling(after_failed_srun().step("1", 4).end(601, SIGTERM).killed("TIMEOUT", 600)) == "timeout work timeout");
  Story marked = Story().oom(1).mark("report", 2).exit(3, 3);
  CHECK(ruling(marked) == "failed report failed");
  CHECK(marked.verdict().ooms.at(0).effect == OomEffect::survived);
  CHECK(ruling(after_failed_srun().step("1", 4).end(5, SIGKILL).exit(6, 137)) == "signal work signal");
  CHECK(ruling(after_failed_srun().mark("second", 4).step("1", 5).oom(6).end(7, SIGKILL).exit(8, 1)) ==
        "oom second failed");
  SECTION("tidying up and passing on the victim's 137 is not going on") {
    CHECK(ruling(Story().oom(1).mark("teardown", 2).exit(3, 137)) == "oom work oom");
    CHECK(ruling(Story().oom(1).mark("teardown", 2).exit(3, 3)) == "failed teardown failed");
    CHECK(ruling(Story().oom(1).mark("next", 2).exit(3, 137)) == "signal next signal");
  }
}

TEST_CASE("exit 0 is completed only if each OOM reached the script") {
  CHECK(ruling(after_failed_srun().exit(4, 0)) == "completed work completed");
  CHECK(after_failed_srun().exit(4, 0).verdict().ooms.size() == 1);
  CHECK(ruling(Story().step("0", 1).oom(2).end(3, 0).mark("next", 4).exit(5, 0)) == "oom work completed");
  CHECK(ruling(Story().oom(1).mark("teardown", 2).exit(3, 0)) == "oom work completed");
  CHECK(ruling(Story().step("0", 1).oom(2).end(4.2, SIGKILL).exit(4, 0)) == "oom work completed");
  CHECK(ruling(Story().step("0", 1).oom(2).exit(4, 0)) == "oom work completed");
  CHECK(ruling(Story().step("0", 1).end(3, exited(1)).step("0", 1, {.node = "n2"}).oom(2).end(3, 0).exit(4, 0)) ==
        "completed work completed");
}

TEST_CASE("what follows the time limit is a consequence") {
  const Verdict verdict = Story().mark("teardown", 600.2).oom(600.5).killed("TIMEOUT", 600, SIGKILL).verdict();
  CHECK(sacct_comment(verdict) == "seval:timeout:work");
  CHECK(verdict.late_marks == 1);
  CHECK(verdict.ooms.at(0).effect == OomEffect::consequence);
  CHECK(ruling(Story().mark("teardown", 599).killed("TIMEOUT", 600, 0)) == "timeout teardown timeout");
}

TEST_CASE("a mark in the second of a scancel counts unless a trap can have made it") {
  const auto cancelled = [](const char* phase, int status) {
    return Story().mark(phase, 5.2).told("CANCELLED", 5.8, 5).end(5.7, status).verdict().phase;
  };
  CHECK(cancelled("train", SIGTERM) == "train");
  CHECK(cancelled("teardown", SIGTERM) == "work");
  CHECK(cancelled("checkpoint", 0) == "work");
}

TEST_CASE("a job that ends by itself just past its limit has completed") {
  CHECK(ruling(Story().exit(610, 0).listed("TIMEOUT", 610)) == "completed work completed");
  CHECK(ruling(Story().end(610, 0).listed("TIMEOUT", 610)) == "timeout work timeout");
}

TEST_CASE("a job whose srun was refused past its limit has timed out") {
  const auto refused_at = [](double time, int code) {
    Story story = Story().exit(time, code);
    story.extra.log.srun_was_refused = true;
    return ruling(story);
  };
  CHECK(refused_at(610, 1) == "timeout work failed");
  CHECK(refused_at(610, 0) == "timeout work completed");
  CHECK(refused_at(590, 1) == "failed work failed");
}

TEST_CASE("without the controller, the clock decides a timeout") {
  const auto ending_at = [](double time, int status) {
    return ruling(Story().add(EndEvent{.at = Story::at(time), .status = status, .limit_due = Story::start + 600}));
  };
  CHECK(ending_at(610, SIGTERM) == "timeout work timeout");
  CHECK(ending_at(590, SIGTERM) == "signal work signal");
  CHECK(ending_at(610, exited(3)) == "failed work failed");
}

TEST_CASE("a step's own time limit is timeout if it ends the job") {
  const auto overran = [] { return Story().step("0", 1, {.step_time_limit = 60}).end(80, SIGTERM); };
  CHECK(ruling(overran().exit(81, 143)) == "timeout work signal");
  CHECK(ruling(overran().exit(81, 1)) == "timeout work failed");
  CHECK(ruling(overran().mark("teardown", 81).step("1", 82).end(83, 0).exit(84, 143)) == "timeout work signal");
  CHECK(ruling(overran().step("1", 82).end(83, exited(3)).exit(84, 3)) == "failed work failed");
  CHECK(ruling(overran().exit(81, 0)) == "completed work completed");
  CHECK(ruling(Story().step("0", 1, {.step_time_limit = 60}).end(20, SIGTERM).exit(21, 143)) == "signal work signal");
  CHECK(ruling(Story().step("0", 1, {.step_time_limit = 60}).oom(82).end(85, SIGKILL).exit(86, 1)) ==
        "timeout work failed");
  CHECK(ruling(Story().step("0", 1, {.step_time_limit = 60}).oom(9).end(85, SIGTERM).exit(86, 1)) == "oom work failed");
}

TEST_CASE("accounting tells a step that failed just past its limit from one that was stopped") {
  const auto listed_as = [](const char* state) {
    Story story = Story().step("0", 1, {.step_time_limit = 60}).end(65, exited(3)).exit(66, 3).listed("FAILED", 66);
    story.extra.slurm->steps = {{"0", "", state, exited(3), Story::start + 1, Story::start + 65}};
    return ruling(story);
  };
  CHECK(listed_as("FAILED") == "failed work failed");
  CHECK(listed_as("TIMEOUT") == "timeout work failed");
}

TEST_CASE("death by the job's warning signal near the limit is timeout") {
  const auto warned = [] { return Story({.warning_signal = SIGUSR1, .warning_lead = 100}); };
  CHECK(ruling(warned().told("RUNNING", 441).end(441, SIGUSR1)) == "timeout work signal");
  CHECK(ruling(warned().told("RUNNING", 439).end(439, SIGUSR1)) == "signal work signal");
  CHECK(ruling(warned().told("RUNNING", 500).end(500, SIGUSR2)) == "signal work signal");
  CHECK(ruling(warned().step("0", 1).end(480, SIGUSR1).mark("teardown", 481).exit(482, 138)) == "timeout work signal");
  CHECK(ruling(warned().step("0", 1).end(480, SIGUSR1).exit(482, 1)) == "timeout work failed");
  CHECK(ruling(warned().exit(482, 0)) == "completed work completed");
}

TEST_CASE("work that the reserve cut short is timeout, unless it was done") {
  CHECK(ruling(Story().deadline(500).mark("teardown", 501).exit(510, 0)) == "timeout work completed");
  CHECK(ruling(Story().mark("teardown", 499).deadline(500).exit(510, 0)) == "completed teardown completed");
  CHECK(ruling(Story().mark("teardown", 400).mark("upload", 450).deadline(500).exit(510, 0)) ==
        "completed upload completed");
  CHECK(ruling(Story().mark("teardown", 400).mark("work", 450).deadline(500).exit(510, 0)) == "timeout work completed");
  CHECK(ruling(Story().mark("teardown", 499).deadline(500).exit(510, 1)) == "timeout teardown failed");
  CHECK(ruling(Story().deadline(500, false).exit(510, 0)) == "completed work completed");
  CHECK(ruling(Story().deadline(500, false).exit(510, 3)) == "failed work failed");
  CHECK(ruling(Story().command(501, Stop::deadline, SIGTERM, "work").exit(510, 0)) == "timeout work completed");
  CHECK(ruling(Story().deadline(500).mark("teardown", 501).killed("TIMEOUT", 600)) == "timeout work timeout");
  CHECK(ruling(Story().deadline(500).oom(501).exit(510, 0)) == "timeout work completed");
  CHECK(ruling(Story().step("0", 1).oom(9).deadline(500).end(501, SIGTERM).exit(510, 0)) == "oom work completed");
  SECTION("a hidden kill stays hidden though the job went on") {
    CHECK(ruling(Story().oom(5).mark("teardown", 499).deadline(500).exit(510, 0)) == "oom work completed");
  }
}

TEST_CASE("a command's OOM or timeout is the cause only if the script passes it on") {
  CHECK(ruling(Story().command(1, Stop::oom).exit(2, 0)) == "completed work completed");
  CHECK(ruling(Story().command(1, Stop::oom).exit(2, 123)) == "failed work failed");
  CHECK(ruling(Story().command(1, Stop::oom).killed("TIMEOUT", 600, SIGKILL)) == "timeout work timeout");
  CHECK(ruling(Story().command(1, Stop::oom).mark("teardown", 2).exit(3, 137)) == "oom work signal");
  CHECK(ruling(Story().command(1, Stop::timeout).mark("teardown", 2).exit(3, 124)) == "timeout work failed");
  CHECK(ruling(Story().command(1, Stop::timeout).exit(3, 1)) == "failed work failed");
  const auto failed_test = [] {
    return Story().mark("test", 1).command(2, Stop::none, exited(3), "test").mark("teardown", 3);
  };
  CHECK(ruling(failed_test().exit(4, 3)) == "failed test failed");
  CHECK(ruling(failed_test().exit(4, 1)) == "failed teardown failed");
}

TEST_CASE("a GPU's message counts only for a job that failed or hung") {
  const auto with_message = [](Story story) {
    story.extra.log.gpu_oom = {"log", "CUDA out of memory"};
    return ruling(story);
  };
  CHECK(with_message(Story().exit(1, 1)) == "gpu-oom work failed");
  CHECK(with_message(Story().exit(1, 134)) == "gpu-oom work signal");
  CHECK(with_message(Story().killed("TIMEOUT", 600)) == "gpu-oom work timeout");
  CHECK(with_message(Story().exit(1, 0)) == "completed work completed");
  CHECK(with_message(Story().oom(1).exit(2, 1)) == "oom work failed");
  CHECK(with_message(Story().mark("teardown", 9).killed("TIMEOUT", 600)) == "timeout teardown timeout");
}

TEST_CASE("the done line stands for the teardown mark") {
  const auto with_line = [](Story story) {
    story.extra.log.done = {"log", "training complete"};
    return ruling(story);
  };
  CHECK(with_line(Story().killed("TIMEOUT", 600)) == "timeout teardown timeout");
  CHECK(with_line(Story().deadline(500).exit(510, 0)) == "completed teardown completed");
}

TEST_CASE("preemption, requeueing and lost nodes") {
  const auto answer = [](const char* state, bool requeued, Seconds preempted) {
    return ControllerEvent{Story::at(60), state, requeued, Story::start, Story::start + 50, 600, preempted};
  };
  CHECK(ruling(Story().add(answer("PENDING", true, Story::start + 50)).end(60, SIGTERM)) == "preempted work preempted");
  CHECK(ruling(Story().add(answer("PENDING", true, 0)).end(60, SIGTERM)) == "unknown work unknown");
  CHECK(ruling(Story().add(answer("PENDING", true, 0)).end(60, SIGTERM).listed("REQUEUED", 50)) ==
        "cancelled work cancelled");
  SECTION("within a grace time") {
    const auto grace = answer("RUNNING", false, Story::start + 50);
    CHECK(ruling(Story().step("0", 1).end(51, SIGTERM).batch().add(grace).end(60, 0)) == "preempted work preempted");
    CHECK(ruling(Story().add(grace).end(60, 0)) == "completed work completed");
  }
  CHECK(ruling(Story().mark("train", 1).listed("NODE_FAIL", 300)) == "node-failure train node-failure");
  CHECK(ruling(Story().mark("train", 1).listed("RUNNING", 0)) == "running train running");
  CHECK(ruling(Story().oom(1)) == "unknown work unknown");
  Story silent = Story().mark("train", 1);
  CHECK(ruling(silent) == "unknown train unknown");
  silent.extra.superseded = true;
  CHECK(ruling(silent) == "node-failure train node-failure");
}

TEST_CASE("a kill that only the job's counter shows is not overlooked") {
  const EndEvent end{.at = Story::at(605), .status = exited(1), .job_kills = 1};
  CHECK(ruling(Story().add(end)) == "oom work failed");
  CHECK(ruling(Story().told("TIMEOUT", 605).add(end)) == "unknown work timeout");
  CHECK(ruling(Story().add(EndEvent{.at = Story::at(9), .job_kills = 1})) == "unknown work completed");
  // The kill was in a container that a command ran, or came after the command's timeout.
  for (const Stop stop : {Stop::none, Stop::timeout}) {
    const CommandEvent command{.at = Story::at(5), .stop = stop, .kills = 1};
    CHECK(ruling(Story().add(command).add(EndEvent{.at = Story::at(9), .job_kills = 1})) == "completed work completed");
  }
  CHECK(ruling(Story().command(1, Stop::oom).add(end)) == "failed work failed");
}

TEST_CASE("a job with no record is judged from Slurm's rows") {
  const auto listed = [](const char* state, int status, std::vector<SlurmStep> steps, const char* comment = "") {
    return ruling({.slurm = SlurmAttempt{.state = state,
                                         .status = status,
                                         .started = 100,
                                         .ended = 200,
                                         .comment = comment,
                                         .steps = std::move(steps)}});
  };
  const SlurmStep batch{"batch", "", "FAILED", exited(1), 100, 201};
  const SlurmStep victim{"0", "", "OUT_OF_MEMORY", SIGKILL, 101, 110};
  CHECK(listed("COMPLETED", 0, {}) == "completed work completed");
  CHECK(listed("FAILED", exited(137), {}) == "signal work signal");
  CHECK(listed("FAILED", 0, {}) == "failed work failed");
  CHECK(listed("OUT_OF_MEMORY", SIGKILL, {}) == "oom work oom");
  CHECK(listed("FAILED", exited(1), {batch, victim}) == "oom work failed");
  CHECK(listed("COMPLETED", 0, {batch, victim}) == "completed work completed");
  CHECK(listed("TIMEOUT", 0, {batch, {"0", "", "OUT_OF_MEMORY", SIGKILL, 101, 201}}) == "oom work timeout");
  CHECK(listed("TIMEOUT", 0, {batch, victim, {"1", "", "CANCELLED", SIGTERM, 110, 201}}) == "timeout work timeout");
  CHECK(listed("FAILED", exited(15), {batch, {"0", "", "TIMEOUT", SIGTERM, 101, 199}}) == "timeout work failed");
  CHECK(listed("TIMEOUT", 0, {}, "seval:oom:load ") == "oom load timeout");
  CHECK(listed("TIMEOUT", 0, {}, "seval:nonsense") == "timeout work timeout");
  CHECK(listed("PENDING", 0, {}) == "pending work pending");
}

TEST_CASE("only oom exits 137, and no two causes share a code") {
  std::map<int, Cause> causes;
  for (const auto name : names(Cause{})) causes[exit_code(*parse_name<Cause>(name))] = *parse_name<Cause>(name);
  CHECK(causes.size() == names(Cause{}).size());
  CHECK(causes.at(0) == Cause::completed);
  CHECK(causes.at(1) == Cause::failed);
  CHECK(causes.at(124) == Cause::timeout);
  CHECK(causes.at(137) == Cause::oom);
  CHECK(!causes.contains(2));
}

TEST_CASE("the median peak of many commands is within 1%, in bounded memory") {
  CommandTally tally;
  for (Bytes page = 1; page <= 100'000; ++page) tally.add({.peak = page * 4096});
  CHECK(tally.median_peak() <= 50'000 * 4096);
  CHECK(tally.median_peak() >= 49'500 * 4096);
  CHECK(tally.largest_peak == 100'000 * 4096);
  CHECK(tally.peaks.size() < 2000);
}

}  // namespace
}  // namespace seval

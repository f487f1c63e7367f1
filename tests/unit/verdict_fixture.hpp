// Writes the story of a job as events, with times in seconds from its start.
#pragma once

#include <csignal>

#include "catch.hpp"
#include "seval/judge/verdict.hpp"

namespace seval {

constexpr int exited(int code) { return code << 8; }

class Story {
 public:
  static constexpr Seconds start = 1'700'000'000;
  static Milliseconds at(double seconds) { return start * 1000 + static_cast<Milliseconds>(seconds * 1000); }

  // The batch step's file is open first. Events go to the file that was begun or chosen last.
  explicit Story(BeginEvent batch = {}) {
    batch.leads = true;
    step("batch", 0, batch);
  }
  Story& step(const std::string& id, double time, BeginEvent begin = {}) {
    begin.at = at(time);
    begin.step = id;
    begin.job_started = start;
    begin.job_limit = 200 * mebibyte;
    if (begin.node.empty()) begin.node = "n1";
    current_ = files_.size();
    files_.push_back({begin});
    return *this;
  }
  Story& batch() {
    current_ = 0;
    return *this;
  }
  Story& add(Event event) {
    files_[current_].push_back(std::move(event));
    return *this;
  }
  Story& mark(const std::string& phase, double time) { return add(MarkEvent{at(time), phase}); }
  Story& oom(double time, OomScope scope = OomScope::step) {
    return add(OomEvent{at(time), scope, (scope == OomScope::job ? 200 : 80) * mebibyte, 1});
  }
  Story& deadline(double time, bool cut_short = true) { return add(DeadlineEvent{at(time), cut_short}); }
  Story& command(double time, Stop stop, int status = SIGKILL, const std::string& phase = "") {
    return add(CommandEvent{.at = at(time), .phase = phase, .status = status, .stop = stop, .limit = 50 * mebibyte});
  }
  Story& end(double time, int status) {
    return add(EndEvent{.at = at(time), .status = status, .srun_fails = status != 0});
  }
  // `ends` is when the kill began, or when the limit is due.
  Story& told(const std::string& state, double time, Seconds ends = 600) {
    return add(
        ControllerEvent{.at = at(time), .state = state, .started = start, .ends = start + ends, .time_limit = 600});
  }
  // The script ends by itself.
  Story& exit(double time, int code) { return batch().told("RUNNING", time).end(time, exited(code)); }
  Story& killed(const std::string& state, Seconds time, int status = SIGTERM) {
    const auto ended = static_cast<double>(time + 5);
    return batch().told(state, ended, time).end(ended, status);
  }
  Story& listed(const std::string& state, Seconds ended) {
    extra.slurm = {.state = state, .started = start, .ended = ended > 0 ? start + ended : 0, .time_limit = 600};
    return *this;
  }

  Evidence evidence() const {
    Evidence evidence = extra;
    for (const auto& file : files_) {
      for (const Event& event : file) evidence.record.add(event);
    }
    return evidence;
  }
  Verdict verdict() const { return judge(evidence()); }

  Evidence extra;

 private:
  std::vector<std::vector<Event>> files_;
  std::size_t current_ = 0;
};

// "CAUSE PHASE ENDED_BY"
inline std::string ruling(const Evidence& evidence) {
  const Verdict verdict = judge(evidence);
  return format("{} {} {}", name_of(verdict.cause), verdict.phase, name_of(verdict.ending.by));
}

inline std::string ruling(const Story& story) { return ruling(story.evidence()); }

}  // namespace seval

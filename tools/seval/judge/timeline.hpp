// The steps and OOM kills of one attempt, with the record's nodes and Slurm's accounting merged.
#pragma once

#include "seval/judge/evidence.hpp"

namespace seval {

struct Step {
  std::string id{};
  std::string command{};
  std::vector<std::string> nodes{};
  bool leads = false;
  bool recorded = false;  // or known from accounting alone, whose times are whole seconds and whose peak is a sample
  std::optional<Role> role{};  // if `limit` is a role's
  Milliseconds started = 0;
  std::optional<Milliseconds> ended{};
  std::string silent_node{};  // one whose record has no end
  int status = 0;             // as from wait()
  bool srun_fails = false;
  bool refused = false;
  Stop stop = Stop::none;  // `timeout` for its own --time
  bool oom_killed = false;
  Seconds time_limit = 0;
  Bytes limit = 0;
  MemoryUse memory{};  // on the node with the largest peak
};

struct OomKill {
  OomEvent event{};
  std::optional<std::size_t> step{};  // an index of Timeline::steps; none for a command of `seval exec`
  std::string node{};
  std::string command{};
  std::optional<Role> role{};
  bool measured = true;  // or known only from Slurm's state, with no limit and no exact time
};

struct Timeline {
  std::vector<Step> steps{};    // by start
  std::vector<OomKill> ooms{};  // of steps, by time
  std::optional<std::size_t> leader{};
  Count unplaced_kills = 0;  // the job's counter shows them, but no step's record or state does
};

Timeline build_timeline(const Evidence& evidence);

}  // namespace seval

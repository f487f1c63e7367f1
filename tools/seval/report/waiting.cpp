#include "seval/report/waiting.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "node/system.hpp"
#include "seval/report/jobs.hpp"

namespace seval {
namespace {

struct QueueCounts {
  std::size_t pending = 0;
  std::size_t running = 0;
  std::string trouble{};
};

QueueCounts count_queued(std::span<const JobSelector> selectors) {
  QueueCounts counts;
  for (const auto run : by_cluster(selectors)) {
    const SlurmAnswer answer = ask_controller(run);
    if (answer.controller_is_down) counts.trouble = answer.troubles.back();
    std::set<JobKey> seen;
    for (const JobSelector& selector : run) {
      for (const JobKey& key : select_jobs(selector, answer.jobs)) {
        const SlurmJob& job = answer.jobs.at(key);
        if (!job.queued || !seen.insert(key).second) continue;
        ++(cause_of_state(job.attempts.back().state) == Cause::pending ? counts.pending : counts.running);
      }
    }
  }
  return counts;
}

}  // namespace

void wait_for_jobs(std::span<const JobSelector> selectors) {
  const bool shows_progress = isatty(STDERR_FILENO) == 1;
  const auto show = [shows_progress](std::string_view text) {
    if (shows_progress) (void)write_all(STDERR_FILENO, format("\r\x1b[K{}", text));
  };
  const Milliseconds began = steady_clock();
  for (bool was_down = false;;) {
    const QueueCounts counts = count_queued(selectors);
    const bool is_down = !counts.trouble.empty();
    show("");
    if (!is_down && counts.pending + counts.running == 0) return;
    if (is_down && !was_down) say(counts.trouble + "; still waiting");
    was_down = is_down;
    const Milliseconds waited = steady_clock() - began;
    show(format("seval: waiting for {}: {} running, {} pending", format_duration(waited / 1000), counts.running,
                counts.pending));
    // The controller is shared: ask less often as the wait grows.
    std::this_thread::sleep_for(std::chrono::milliseconds(std::clamp<Milliseconds>(waited / 10, 1000, 30'000)));
  }
}

}  // namespace seval

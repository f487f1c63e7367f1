#include "seval/report/advice.hpp"

#include <algorithm>
#include <bit>

#include "seval/report/wording.hpp"

namespace seval {
namespace {

// Rounds up by less than an eighth, to a size that a person would type.
std::string round_size(Bytes size) { return format_size(round_up(size, std::max(std::bit_floor(size) / 8, mebibyte))); }

std::string round_time(Milliseconds time) {
  return format_slurm_time(round_up<Seconds>(std::max<Seconds>(divide_up<Milliseconds>(time, 1000), 1), 60));
}

template <class T>
T half_more(T value) {
  return value + value / 2;
}

std::string role_option(Role role) {
  return role == Role::shared ? "--eval-mem-per-job" : format("--eval-{}-mem-per-job", name_of(role));
}

std::vector<Advice> advise_on_memory(const Attempt& attempt) {
  const auto& oom = attempt.verdict.fatal_oom;
  const bool measured = oom && oom->measured;
  Bytes job_limit = attempt.evidence.slurm ? attempt.evidence.slurm->memory : 0;
  for (const StepPart& part : attempt.evidence.record.parts) {
    if (part.begin.job_limit > 0 && (!oom || oom->node == part.begin.node)) job_limit = part.begin.job_limit;
  }
  const Bytes reached = measured ? (oom->event.limit > 0 ? oom->event.limit : oom->event.memory.peak) : job_limit;
  if (reached == 0) return {};
  const std::string size = round_size(half_more(reached));
  const std::string reason = format("half as much again as the {} that was not enough", approximate_size(reached));
  std::vector<Advice> advice;
  if (!measured || oom->event.scope == OomScope::job) {
    const bool has_roles = oom && oom->role;
    advice.push_back(
        {has_roles ? "--eval-headroom=" + round_size(std::max(reached / 2, 512 * mebibyte)) : "--mem=" + size,
         has_roles ? format("the job as a whole filled its {}", approximate_size(reached)) : reason});
  } else if (oom->event.scope == OomScope::node) {
    advice.push_back(
        {"--mem=" + round_size(std::max(half_more(reached), job_limit)),
         format("the node ran out while this step held {}; tell its administrator if that was within the request",
                approximate_size(reached))});
  } else if (oom->role) {
    advice.push_back({role_option(*oom->role) + "=" + size, reason});
  } else if (attempt.verdict.steps[*oom->step].leads || reached >= job_limit) {
    advice.push_back({"--mem=" + size, reason});
  } else {
    advice.push_back({"srun --mem=" + size, reason});
    if (half_more(reached) >= job_limit)
      advice.push_back({"--mem=" + round_size(job_limit + reached / 2), "room for that step in the job"});
  }
  if (measured && oom->event.filled_by_shared_memory()) {
    advice.push_back({"", format("or keep files out of /dev/shm and other tmpfs, which held {}",
                                 approximate_size(oom->event.memory.shared))});
  }
  return advice;
}

std::vector<Advice> advise_on_time(const Attempt& attempt) {
  const Verdict& verdict = attempt.verdict;
  if (!verdict.overrun || verdict.ending.started == 0) return {};
  const Overrun& overrun = *verdict.overrun;
  const auto reason = [](Milliseconds time) {
    return format("half as much again as the {} that was not enough", lapse(time));
  };
  if (overrun.limit == TimeLimit::command) {
    const Milliseconds wall = attempt.evidence.record.last_timeout->wall;
    return {{format("--timeout {}s", divide_up<Milliseconds>(half_more(wall), 1000)), reason(wall)}};
  }
  const Milliseconds limit = verdict.ending.time_limit * 1000;
  if (overrun.limit == TimeLimit::step && !verdict.steps[*overrun.step].leads) {
    const Step& step = verdict.steps[*overrun.step];
    const Milliseconds ran = overrun.at - step.started;
    std::vector<Advice> advice{{"srun --time=" + round_time(half_more(ran)), reason(ran)}};
    const Milliseconds needed = step.started - verdict.ending.started + half_more(ran);
    if (limit > 0 && needed > limit)
      advice.push_back({"--time=" + round_time(needed), "room for that step in the job"});
    return advice;
  }
  Milliseconds reserve = 0;
  for (const StepPart& part : attempt.evidence.record.parts) reserve = std::max(reserve, part.begin.teardown * 1000);
  // Time in suspension passes on the clock, but not against the limit.
  const Milliseconds elapsed = overrun.at - verdict.ending.started;
  const Milliseconds ran = limit > 0 && elapsed > limit + 60'000 ? limit : elapsed;
  if (verdict.phase != teardown_phase) {
    return {{"--time=" + round_time(std::max(half_more(ran) + reserve, limit + 1)), reason(ran)}};
  }
  const bool is_marked = verdict.phases.back().name == teardown_phase;
  const Milliseconds teardown = is_marked ? std::min(overrun.at - verdict.phases.back().started, ran) : ran / 2;
  std::vector<Advice> advice;
  if (reserve == 0) {
    advice.push_back({"--eval-teardown=" + round_time(std::min<Milliseconds>(teardown, 300'000)),
                      "stops a shutdown that hangs, and leaves the script that long to save its results"});
  }
  const Milliseconds kept =
      std::max(reserve, std::min<Milliseconds>(round_up<Milliseconds>(teardown, 60'000), 300'000));
  advice.push_back({"--time=" + round_time(std::max(ran + teardown + kept, limit + 1)),
                    is_marked ? format("the work took {}, and teardown had {}", lapse(ran - teardown), lapse(teardown))
                              : "for a shutdown that is only slow"});
  return advice;
}

}  // namespace

std::vector<Advice> advise(const Attempt& attempt) {
  switch (attempt.verdict.cause) {
    case Cause::oom:
      return advise_on_memory(attempt);
    case Cause::timeout:
      return advise_on_time(attempt);
    case Cause::gpu_oom:
      return {{"",
               "use a smaller batch or model, or a GPU with more memory; the host's memory and the time limit played "
               "no part"}};
    default:
      return {};
  }
}

std::optional<Advice> advise(Role role, const CommandTally& commands) {
  if (commands.largest_limit_hit > 0) {
    return Advice{role_option(role) + "=" + round_size(half_more(commands.largest_limit_hit)),
                  format("{} of {} did not fit {}", commands.causes.at(Cause::oom), commands.count,
                         format_size(commands.largest_limit_hit))};
  }
  const Bytes enough = std::max(half_more(commands.largest_peak), 64 * mebibyte);
  if (commands.largest_peak == 0 || half_more(enough) > commands.largest_limit) return std::nullopt;
  return Advice{role_option(role) + "=" + round_size(enough),
                format("would do: the largest peak was {} of {}", approximate_size(commands.largest_peak),
                       format_size(commands.largest_limit))};
}

}  // namespace seval

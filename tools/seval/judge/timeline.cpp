#include "seval/judge/timeline.hpp"

#include <algorithm>
#include <tuple>

#include "core/step_line.hpp"

namespace seval {
namespace {

void merge_part(Step& step, const StepPart& part) {
  const BeginEvent& begin = part.begin;
  if (!step.recorded) {
    step = {.id = begin.step, .command = begin.command, .recorded = true, .started = begin.at};
    step.time_limit = begin.step_time_limit;
    step.limit = begin.limit;
    if (begin.limited) step.role = begin.role;
  }
  step.nodes.push_back(begin.node);
  step.leads |= begin.leads;
  step.started = std::min(step.started, begin.at);
  step.oom_killed |= !part.ooms.empty();
  const auto weigh = [&](const MemoryUse& memory) {
    if (memory.peak < step.memory.peak) return;
    step.memory = memory;
    step.limit = begin.limit;
  };
  if (!part.end) {
    step.silent_node = begin.node;
    return;
  }
  const EndEvent& end = *part.end;
  weigh(end.memory);
  step.ended = std::max(step.ended.value_or(0), end.at);
  if (shell_status(end.status) > shell_status(step.status)) step.status = end.status;
  step.srun_fails |= end.srun_fails;
  step.refused |= end.refused;
  if (end.stop != Stop::none) step.stop = end.stop;
  if (step.stop == Stop::none && outran_own_limit(begin, end)) step.stop = Stop::timeout;
}

// Returns whether accounting knows of an OOM kill that the record cannot have shown.
bool merge_accounting(Step& step, const SlurmStep& row) {
  if (row.state == "TIMEOUT" && step.stop == Stop::none) step.stop = Stop::timeout;
  // Slurm looks at limits twice a minute, so a step can fail of something else when its limit is already due.
  if ((row.state == "OUT_OF_MEMORY" || row.state == "FAILED") && step.stop == Stop::timeout) step.stop = Stop::none;
  if (!step.recorded) {
    step.id = row.id;
    step.command = row.name;
    step.leads = row.id == "batch" || row.id == "interactive";
    step.started = row.started * 1000;
    step.memory.peak = row.sampled_peak;
  }
  if (row.ended == 0 || (step.recorded && (step.ended || step.leads))) return row.state == "OUT_OF_MEMORY";
  step.ended = row.ended * 1000;
  step.status = row.status;
  step.srun_fails = row.state != "COMPLETED";
  return row.state == "OUT_OF_MEMORY";
}

Count count_unplaced_kills(const Record& record, const Timeline& timeline) {
  if (record.commands_had_kills || std::ranges::any_of(timeline.ooms, [](const OomKill& oom) { return !oom.measured; }))
    return 0;
  const auto leading =
      std::ranges::find_if(record.parts, [](const auto& part) { return part.begin.leads && part.end; });
  if (leading == record.parts.end()) return 0;
  const bool placed =
      std::ranges::any_of(timeline.ooms, [&](const auto& oom) { return oom.node == leading->begin.node; });
  return placed ? 0 : leading->end->job_kills;
}

}  // namespace

Timeline build_timeline(const Evidence& evidence) {
  std::map<std::string_view, Step> by_id;
  std::multimap<std::string_view, OomKill> ooms;
  for (const StepPart& part : evidence.record.parts) {
    Step& step = by_id[part.begin.step];
    merge_part(step, part);
    for (const OomEvent& oom : part.ooms) {
      ooms.emplace(part.begin.step, OomKill{.event = oom, .node = part.begin.node, .role = step.role});
    }
  }
  if (evidence.slurm) {
    for (const SlurmStep& row : evidence.slurm->steps) {
      if (row.id == "extern") continue;
      Step& step = by_id[row.id];
      const bool watched_to_the_end = step.recorded && step.silent_node.empty();
      if (!merge_accounting(step, row) || step.oom_killed || (watched_to_the_end && step.status == 0)) continue;
      step.oom_killed = true;
      ooms.emplace(row.id, OomKill{.event = {.at = step.ended.value_or(row.ended * 1000)}, .measured = false});
    }
  }

  Timeline timeline;
  for (auto& entry : by_id) timeline.steps.push_back(std::move(entry.second));
  const auto order = [](const Step& step) { return std::tuple(!step.leads, step.started, step.id.size()); };
  std::ranges::stable_sort(timeline.steps, {}, order);
  if (!timeline.steps.empty() && timeline.steps[0].leads) timeline.leader = 0;
  for (std::size_t index = 0; index < timeline.steps.size(); ++index) {
    for (auto [oom, last] = ooms.equal_range(timeline.steps[index].id); oom != last; ++oom) {
      timeline.ooms.emplace_back(std::move(oom->second)).step = index;
    }
  }
  std::ranges::stable_sort(timeline.ooms, {}, [](const OomKill& oom) { return oom.event.at; });
  timeline.unplaced_kills = count_unplaced_kills(evidence.record, timeline);
  return timeline;
}

}  // namespace seval

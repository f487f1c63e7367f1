#include <algorithm>
#include <set>

#include "seval/report/advice.hpp"
#include "seval/report/formats.hpp"
#include "seval/report/table.hpp"
#include "seval/report/wording.hpp"

namespace seval {
namespace {

// "2 completed, 1 oom"
std::string counted_causes(const std::map<Cause, Count>& counts) {
  std::string text;
  for (const auto& [cause, count] : counts) text += format("{}{} {}", text.empty() ? "" : ", ", count, name_of(cause));
  return text;
}

std::string paint(std::string_view text, Cause cause, bool colour) {
  const int code = cause == Cause::completed ? 32 : cause >= Cause::unknown ? 33 : 31;
  return colour ? format("\x1b[1;{}m{}\x1b[0m", code, text) : std::string(text);
}

std::string section(std::string_view title, const std::vector<std::string>& lines) {
  return lines.empty() ? "" : format("\n{}\n  {}\n", title, join(lines, "\n  "));
}

std::string memory_bar(const Step& step) {
  constexpr Bytes cells = 10;
  const MemoryUse& memory = step.memory;
  if (memory.peak == 0) return "";
  if (!step.recorded) return approximate_size(memory.peak) + " (sampled)";
  const std::string cache =
      memory.cache >= mebibyte ? format(", {} file cache at the end", approximate_size(memory.cache)) : "";
  if (step.limit == 0) return approximate_size(memory.peak) + cache;
  const Bytes filled = std::min(divide_up(memory.peak * cells, step.limit), cells);
  const Bytes cached = std::min((memory.cache * cells + step.limit / 2) / step.limit, filled);
  return format("[{}{}{}] {} of {}{}", std::string(filled - cached, '#'), std::string(cached, '+'),
                std::string(cells - filled, '.'), approximate_size(memory.peak), format_size(step.limit), cache);
}

// Of a long list: its start, its end, and the first of those that went wrong.
template <class IsNotable>
std::set<std::size_t> pick(std::size_t count, const IsNotable& is_notable) {
  constexpr std::size_t each = 10;
  std::set<std::size_t> picked;
  std::size_t notable = 0;
  for (std::size_t index = 0; index < count; ++index) {
    if (index < each || count - index <= each || (is_notable(index) && ++notable <= each)) picked.insert(index);
  }
  return picked;
}

std::vector<std::string> timeline_lines(const Verdict& verdict) {
  if (verdict.steps.empty()) return {};
  const Milliseconds start = verdict.ending.started;
  std::multimap<Milliseconds, TextRow> entries;
  const auto phases = pick(verdict.phases.size(), [](std::size_t) { return false; });
  for (const std::size_t index : phases) {
    const Phase& phase = verdict.phases[index];
    const auto ended = index + 1 < verdict.phases.size() ? verdict.phases[index + 1].started : verdict.ending.ended;
    entries.insert({std::max(phase.started, start),
                    {lapse(phase.started - start), "phase " + printable(phase.name),
                     ended ? lapse(*ended - phase.started) : "", ""}});
  }
  auto steps = pick(verdict.steps.size(),
                    [&](std::size_t at) { return verdict.steps[at].status != 0 || verdict.steps[at].oom_killed; });
  if (verdict.fatal_oom && verdict.fatal_oom->step) steps.insert(*verdict.fatal_oom->step);
  for (const std::size_t index : steps) {
    const Step& step = verdict.steps[index];
    const std::string title =
        step.id == "batch" ? "  batch" : format("  step {} {}", printable(step.id), shortened(step.command, 24));
    entries.insert({std::max(step.started, start),
                    {lapse(step.started - start), title, step.ended ? lapse(*step.ended - step.started) : "",
                     step_outcome(step, verdict), memory_bar(step)}});
  }
  std::vector<TextRow> rows{{"AT", "WHAT", "TOOK", "END", "PEAK MEMORY"}};
  for (auto& entry : entries) rows.push_back(std::move(entry.second));
  const std::size_t hidden = verdict.phases.size() + verdict.steps.size() - entries.size();
  if (hidden > 0) rows.push_back({format("and {} more, which --json lists", hidden)});
  return aligned_lines(std::move(rows));
}

std::vector<std::string> command_lines(const Record& record) {
  std::vector<TextRow> rows{{"ROLE", "COUNT", "MEDIAN PEAK", "LARGEST", "LIMIT", "CAUSES"}};
  for (const Role role : all_roles) {
    const CommandTally& tally = record.commands[role];
    if (tally.count == 0) continue;
    const auto size = [](Bytes bytes) { return bytes > 0 ? approximate_size(bytes) : "-"; };
    rows.push_back({std::string(name_of(role)), std::to_string(tally.count), size(tally.median_peak()),
                    size(tally.largest_peak), size(tally.largest_limit), counted_causes(tally.causes)});
  }
  if (rows.size() == 1) return {};
  auto lines = aligned_lines(std::move(rows));
  for (const Role role : all_roles) {
    if (const auto advice = advise(role, record.commands[role]))
      lines.push_back(advice->option + "  " + advice->reason);
  }
  return lines;
}

}  // namespace

std::string job_text(const Job& job, bool colour) {
  const Attempt& last = job.attempts.back();
  std::string text =
      format("Job {}{}: {}: {}.\n", job.key.text(), job.name.empty() ? "" : format(" ({})", shortened(job.name, 60)),
             paint(headline(last.verdict), last.verdict.cause, colour), summary(last));
  std::vector<std::string> earlier;
  for (const Attempt& attempt : std::span(job.attempts).first(job.attempts.size() - 1)) {
    earlier.push_back(format("{}: {}: {}", attempt.number, headline(attempt.verdict), summary(attempt)));
  }
  std::vector<TextRow> advice;
  for (const auto& [option, reason] : advise(last))
    advice.push_back(option.empty() ? TextRow{reason} : TextRow{option, reason});
  return text + section("Evidence", evidence_lines(last)) + section("Earlier attempts", earlier) +
         section("Timeline", timeline_lines(last.verdict)) + section("Commands", command_lines(last.evidence.record)) +
         section("Notes", notes(job)) + section("Advice", aligned_lines(std::move(advice)));
}

std::string jobs_table(std::span<const Job> jobs, bool colour) {
  std::vector<TextRow> rows{{"JOB", "NAME", "CAUSE", "PHASE", "TOOK", "WHY"}};
  std::map<Cause, Count> totals;
  for (const Job& job : jobs) {
    const Verdict& verdict = job.verdict();
    ++totals[verdict.cause];
    rows.push_back({job.key.text(), shortened(job.name, 40), std::string(name_of(verdict.cause)),
                    printable(verdict.phase), verdict.ending.ended ? lapse(elapsed(verdict.ending)) : "-",
                    summary(job.attempts.back())});
  }
  align(rows);
  std::string text = join(rows[0], "  ") + "\n";
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    TextRow& row = rows[index + 1];
    row[2] = paint(row[2], jobs[index].verdict().cause, colour);
    text += join(row, "  ") + "\n";
  }
  return text + format("\n{}: {}\n", count_of(jobs.size(), "job"), counted_causes(totals));
}

std::string last_line(const Job& job) {
  return format("seval: job {}: {}: {} [seval why {}]", job.key.text(), headline(job.verdict()),
                summary(job.attempts.back()), job.id);
}

}  // namespace seval

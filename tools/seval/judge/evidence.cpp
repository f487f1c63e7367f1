#include "seval/judge/evidence.hpp"

#include <algorithm>
#include <bit>

namespace seval {
namespace {

void keep_latest(std::optional<CommandEvent>& kept, const CommandEvent& command) {
  if (!kept || kept->at <= command.at) kept = command;
}

void note_deadline(Record& record, Milliseconds at, bool cut_short) {
  record.deadline = std::min(record.deadline.value_or(at), at);
  record.cut_short |= cut_short;
}

void absorb(Record& record, BeginEvent& begin) { record.parts.push_back({std::move(begin)}); }
void absorb(Record& record, MarkEvent& mark) { record.marks.push_back(std::move(mark)); }
void absorb(Record& record, OomEvent& oom) { record.parts.back().ooms.push_back(oom); }
void absorb(Record& record, DeadlineEvent& deadline) { note_deadline(record, deadline.at, deadline.cut_short); }
void absorb(Record& record, ControllerEvent& answer) { record.parts.back().controller = std::move(answer); }
void absorb(Record& record, LostEvent& lost) { record.lost_events += lost.events; }

void absorb(Record& record, EndEvent& end) {
  record.parts.back().end = end;
  if (end.stop == Stop::deadline) note_deadline(record, end.at, true);
}

void absorb(Record& record, CommandEvent& command) {
  if (command.kills > 0 || command.stop == Stop::oom) record.commands_had_kills = true;
  if (command.stop == Stop::deadline) note_deadline(record, command.at, true);
  if (command.stop == Stop::timeout) keep_latest(record.last_timeout, command);
  if (command.stop == Stop::oom) {
    keep_latest(record.last_oom, command);
    if (record.command_ooms.size() < most_listed_commands) record.command_ooms.push_back(command);
  }
  if (command.phase.empty()) {
    record.commands[command.role].add(command);
  } else if (command.status != 0 && command.phase != teardown_phase) {
    keep_latest(record.last_failed_work, command);
  }
}

}  // namespace

Cause cause_of(const CommandEvent& command) {
  if (command.stop == Stop::none) return cause_of_status(command.status);
  return command.stop == Stop::oom ? Cause::oom : command.stop == Stop::killed ? Cause::cancelled : Cause::timeout;
}

void CommandTally::add(const CommandEvent& command) {
  ++count;
  ++causes[cause_of(command)];
  if (command.stop == Stop::oom && command.scope == OomScope::step)
    largest_limit_hit = std::max(largest_limit_hit, command.limit);
  wall += command.wall;
  cpu += command.cpu;
  waited += command.waited;
  largest_limit = std::max(largest_limit, command.limit);
  largest_peak = std::max(largest_peak, command.peak);
  if (command.peak == 0) return;
  const int dropped_bits = std::max(static_cast<int>(std::bit_width(command.peak)) - 8, 0);
  ++peaks[command.peak >> dropped_bits << dropped_bits];
}

Bytes CommandTally::median_peak() const {
  std::uint64_t measured = 0;
  for (const auto& bucket : peaks) measured += bucket.second;
  std::uint64_t seen = 0;
  for (const auto& [peak, commands] : peaks) {
    seen += commands;
    if (seen * 2 >= measured) return peak;
  }
  return 0;
}

bool Record::has_end() const {
  return std::ranges::any_of(parts, [](const StepPart& part) { return part.begin.leads && part.end; });
}

void Record::add(Event event) {
  if (parts.empty() && !std::holds_alternative<BeginEvent>(event)) {
    ++damaged_lines;
    return;
  }
  std::visit(
      [this](auto& held) {
        last_event = std::max(last_event, held.at);
        absorb(*this, held);
      },
      event);
}

}  // namespace seval

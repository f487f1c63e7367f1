#include "seval/report/job_ids.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace seval {
namespace {

std::optional<std::vector<TaskRange>> parse_task_ranges(std::string_view text) {
  constexpr Count largest_index = 4'000'000;  // Slurm's limit for MaxArraySize
  if (text == "*") return std::vector<TaskRange>{};
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<TaskRange> ranges;
  for (std::string_view piece : split(text.substr(0, text.find('%')), ',')) {
    const bool has_stride = piece.find(':') != std::string_view::npos;
    const std::string_view span = take_until(piece, ':');
    const auto dash = span.find('-');
    const auto first = to_integer<Count>(span.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : to_integer<Count>(span.substr(dash + 1));
    const auto stride = has_stride ? to_integer<Count>(piece) : 1;
    if (!first || !last || !stride || *stride == 0 || *first > *last || std::max(*last, *stride) > largest_index) {
      return std::nullopt;
    }
    ranges.push_back({*first, *last, *stride});
  }
  if (ranges.empty()) return std::nullopt;
  return ranges;
}

}  // namespace

bool JobSelector::has_task(Count index) const {
  return tasks.empty() || std::ranges::any_of(tasks, [index](const TaskRange& range) {
           return index >= range.first && index <= range.last && (index - range.first) % range.stride == 0;
         });
}

Result<JobSelector> parse_job_id(std::string_view text) {
  JobSelector selector{.text = std::string(text)};
  std::string_view id = take_until(text, ';');
  selector.cluster = text;
  id = id.substr(0, id.find('.'));
  const auto mark = id.find_first_of("_+");
  selector.job = to_integer<Count>(id.substr(0, mark)).value_or(0);
  bool valid = selector.job > 0 && selector.job < 0xFFFFFFF0;  // above are Slurm's "no value" marks
  if (mark != std::string_view::npos && id[mark] == '+') {
    selector.component = to_integer<Count>(id.substr(mark + 1));
    valid &= selector.component.has_value();
  } else if (mark != std::string_view::npos) {
    const auto ranges = parse_task_ranges(id.substr(mark + 1));
    valid &= ranges.has_value();
    if (ranges) selector.tasks = *ranges;
  }
  if (!valid) return fail("{} is not a job id such as 12, 12_3, 12_[1-4] or 12+1", quote(selector.text));
  return selector;
}

Result<std::vector<JobSelector>> parse_job_ids(const std::vector<std::string>& words) {
  std::vector<JobSelector> selectors;
  for (const std::string& word : words) {
    std::string id;
    bool in_brackets = false;
    const std::size_t before = selectors.size();
    for (const char letter : word + ' ') {
      in_brackets = letter == '[' || (in_brackets && letter != ']');
      if (!trim({&letter, 1}).empty() && (letter != ',' || in_brackets)) {
        id += letter;
      } else if (!id.empty()) {
        if (const auto parsed = assign(selectors.emplace_back(), parse_job_id(id)); !parsed) return parsed.error();
        id.clear();
      }
    }
    // An empty variable in a CI script must not pass as "no job failed".
    if (selectors.size() == before) return parse_job_id(word).error();
  }
  return selectors;
}

}  // namespace seval

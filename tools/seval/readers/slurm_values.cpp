#include "seval/readers/slurm_values.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <utility>
#include <vector>

#include "seval/readers/words.hpp"

namespace seval {
namespace {

// Slurm knows fewer signals by name than the shell does.
constexpr std::array signals_named_by_slurm{SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGKILL, SIGALRM,
                                            SIGTERM, SIGCHLD, SIGUSR1, SIGUSR2, SIGPIPE, SIGURG,
                                            SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGXCPU};

// What strtol() makes of the front of a text. Slurm inherits its leniency about spaces and signs.
struct LeadingNumber {
  explicit LeadingNumber(const std::string& text) {
    char* end = nullptr;
    errno = 0;
    value = std::strtol(text.c_str(), &end, 10);
    found = end != text.c_str() && errno == 0;
    rest = lowercase(end);
  }
  long value = 0;
  bool found = false;
  std::string rest;
};

std::optional<std::uint64_t> node_count(const std::string& text) {
  const LeadingNumber number(text);
  const std::string_view unit = trim(number.rest);
  if (!number.found || number.value < 0 || number.value > INT_MAX) return std::nullopt;
  if (!unit.empty() && unit != "k" && unit != "m") return std::nullopt;
  return static_cast<std::uint64_t>(number.value) << (unit == "k" ? 10U : unit == "m" ? 20U : 0U);
}

// 0 if Slurm refuses the text.
int slurm_signal(const std::string& text) {
  const LeadingNumber number(text);
  if (number.found) return trim(number.rest).empty() ? static_cast<std::uint16_t>(number.value) : 0;
  const int signal = parse_signal(text).value_or(0);
  return std::ranges::count(signals_named_by_slurm, signal) > 0 ? signal : 0;
}

}  // namespace

Seconds slurm_time_limit(std::string_view text) { return round_up<Seconds>(parse_slurm_time(text).value_or(0), 60); }

std::optional<std::uint64_t> slurm_count(const std::string& text, long least) {
  const LeadingNumber number(text);
  if (!number.rest.empty() || number.value < least || number.value >= INT_MAX) return std::nullopt;
  return number.value;
}

std::optional<std::uint64_t> slurm_min_nodes(const std::string& text) {
  if (text.find_first_of(",:") != std::string::npos) {  // a set of sizes, such as "1,2,4" or "2-8:2"
    if (text.find_first_not_of("0123456789,-:") != std::string::npos) return std::nullopt;
    std::uint64_t least = UINT64_MAX;
    for (const std::string_view range : split(text, ',')) {
      least = std::min(least, to_integer<std::uint64_t>(range.substr(0, range.find('-'))).value_or(UINT64_MAX));
    }
    return least == UINT64_MAX ? std::nullopt : std::optional(least);
  }
  const std::size_t dash = text.find('-');
  if (dash == std::string::npos) return node_count(text);
  const auto least = dash == 0 ? 1 : node_count(text.substr(0, dash));
  const auto most = node_count(text.substr(dash + 1));
  return least && most && (*most == 0 || *most >= *least) ? least : std::nullopt;
}

std::optional<std::uint64_t> slurm_last_array_index(std::string_view text) {
  long highest = 0;
  for (const std::string_view item : split(text, ',')) {
    std::string range(item.substr(0, item.find('%')));
    std::erase_if(range, [](char c) { return c == '[' || c == ']'; });
    const LeadingNumber first(range);
    const LeadingNumber last(first.rest.starts_with('-') ? first.rest.substr(1) : range);
    const bool stepped = first.rest.starts_with('-') && last.rest.starts_with(':');
    if (first.value < 0 || last.value < first.value) return std::nullopt;
    if (stepped ? !slurm_count(last.rest.substr(1)) : !last.rest.empty()) return std::nullopt;
    highest = std::max(highest, last.value);
  }
  return highest;
}

bool is_slurm_distribution(std::string_view text) {
  const std::string lower = lowercase(text);
  if (lower.starts_with("plane=")) return true;
  const std::vector<std::string_view> parts = split(lower, ',');
  if (parts.empty() || parts.size() > 2) return false;
  if (parts.size() == 2 && !parts[1].empty() && parts[1] != "pack" && parts[1] != "nopack") return false;
  if (is_among(parts[0], "arbitrary hostfile pack nopack")) return true;
  std::vector<std::string_view> levels = split(parts[0], ':');
  std::erase(levels, "");
  return !levels.empty() && levels.size() <= 3 && levels[0] != "fcyclic" &&
         std::ranges::all_of(levels, [](auto one) { return is_among(one, "* block cyclic fcyclic"); });
}

bool is_slurm_dependency(std::string_view text) {
  constexpr std::string_view kinds = "after afterany afterburstbuffer aftercorr afternotok afterok expand";
  std::string list = lowercase(text);
  std::ranges::replace(list, '?', ',');
  return std::ranges::all_of(split(list, ','), [&](std::string_view jobs) {
    if (jobs == "singleton") return true;
    if (mentions(jobs, ':') && !is_among(take_until(jobs, ':'), kinds)) return false;
    return !jobs.empty() && jobs.find_first_not_of("0123456789:+_*") == std::string_view::npos;
  });
}

bool is_slurm_moment(std::string_view text) {
  std::string letters = lowercase(text);
  std::ranges::replace_if(
      letters, [](char c) { return mentions("0123456789+-:/.\t", c); }, ' ');
  return !text.empty() && std::ranges::all_of(split(letters, ' '), [&](std::string_view word) {
    if (word.ends_with('t') && word != "midnight") word.remove_suffix(1);  // as in tomorrowT09:00
    if (word == "am" || word == "pm") return mentions(text, ':');
    return word.empty() || is_among(word, "t uts now today tomorrow midnight noon elevenses fika teatime") ||
           (letters.starts_with("now") &&
            is_among(word.substr(0, word.find_last_not_of('s') + 1), "second minute hour day week"));
  });
}

std::optional<WarningSignal> slurm_warning_signal(std::string_view text) {
  const auto take = [&](std::string_view letter) {
    const bool found = equal_ignoring_case(text.substr(0, 1), letter);
    if (found) text.remove_prefix(1);
    return found;
  };
  WarningSignal signal;
  take("R");
  signal.batch_only = take("B");
  take("R");
  take(":");
  const std::size_t at = text.find('@');
  signal.number = slurm_signal(std::string(text.substr(0, at)));
  const auto seconds = at == std::string_view::npos ? 60 : slurm_count(std::string(text.substr(at + 1)), 0);
  if (signal.number == 0 || !seconds || *seconds > UINT16_MAX) return std::nullopt;
  signal.seconds = *seconds;
  return signal;
}

}  // namespace seval

#include "seval/readers/hostlist.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/text.hpp"

namespace seval {
namespace {

using HostNames = std::vector<std::string>;

constexpr std::size_t max_host_name = 255;

Error too_many_hosts() { return fail("it has more than the limit of {} names", max_hosts); }

// "01-03,7" is 01, 02, 03 and 7.
Result<HostNames> expand_ranges(std::string_view ranges) {
  HostNames numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::string_view low = range.substr(0, range.find('-'));
    const auto first = to_integer<std::uint64_t>(low);
    const auto last = to_integer<std::uint64_t>(range.substr(range.find('-') + 1));
    if (!first || !last || *last < *first || low.size() > max_host_name) {
      return Error{"a range in brackets must be NUMBER or LOW-HIGH"};
    }
    if (*last - *first >= max_hosts - numbers.size()) return too_many_hosts();
    for (std::uint64_t step = 0; step <= *last - *first; ++step) {
      std::string digits = std::to_string(*first + step);
      numbers.push_back(digits.insert(0, low.size() - std::min(low.size(), digits.size()), '0'));
    }
  }
  if (numbers.empty()) return Error{"the brackets are empty"};
  return numbers;
}

// Expands the first name pattern of `list`, and takes it off.
Result<HostNames> expand_pattern(std::string_view& list) {
  HostNames names{""};
  for (;;) {
    const std::string_view text = list.substr(0, list.find_first_of("[], \t"));
    list.remove_prefix(text.size());
    if (names.back().size() + text.size() > max_host_name) {
      return fail("a name is longer than the limit of {} characters", max_host_name);
    }
    for (std::string& name : names) name += text;
    if (list.starts_with(']')) return Error{"a ']' has no '['"};
    if (!list.starts_with('[')) return names;

    const std::size_t close = list.find(']');
    if (close == std::string_view::npos) return Error{"a '[' has no ']'"};
    const Result<HostNames> numbers = expand_ranges(list.substr(1, close - 1));
    if (!numbers) return numbers.error();
    if (names.size() * numbers->size() > max_hosts) return too_many_hosts();
    list.remove_prefix(close + 1);
    for (const std::string& name : std::exchange(names, {})) {
      for (const std::string& number : *numbers) names.push_back(name + number);
    }
  }
}

}  // namespace

Result<HostNames> expand_hostlist(std::string_view list) {
  HostNames hosts;
  for (;;) {
    list.remove_prefix(std::min(list.find_first_not_of(", \t"), list.size()));
    if (list.empty()) return hosts;
    Result<HostNames> names = expand_pattern(list);
    if (!names) return names;
    if (hosts.size() + names->size() > max_hosts) return too_many_hosts();
    std::ranges::move(*names, std::back_inserter(hosts));
  }
}

}  // namespace seval

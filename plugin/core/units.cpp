#include "core/units.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "core/text.hpp"

namespace seval {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view size_letters = "kmgt";

struct SignalName {
  std::string_view name;
  int number;
};
constexpr auto signal_names = std::to_array<SignalName>(
    {{"HUP", SIGHUP},     {"INT", SIGINT},   {"QUIT", SIGQUIT}, {"ILL", SIGILL},   {"TRAP", SIGTRAP}, {"ABRT", SIGABRT},
     {"BUS", SIGBUS},     {"FPE", SIGFPE},   {"KILL", SIGKILL}, {"USR1", SIGUSR1}, {"SEGV", SIGSEGV}, {"USR2", SIGUSR2},
     {"PIPE", SIGPIPE},   {"ALRM", SIGALRM}, {"TERM", SIGTERM}, {"CHLD", SIGCHLD}, {"CONT", SIGCONT}, {"STOP", SIGSTOP},
     {"TSTP", SIGTSTP},   {"TTIN", SIGTTIN}, {"TTOU", SIGTTOU}, {"URG", SIGURG},   {"XCPU", SIGXCPU}, {"XFSZ", SIGXFSZ},
     {"WINCH", SIGWINCH}, {"SYS", SIGSYS}});

struct Quantity {
  long double number = 0;
  std::string unit;  // in lower case
};

// Splits "1.5 G" into its number and unit. strtod would also take signs, exponents, "inf" and a locale's comma.
std::optional<Quantity> to_quantity(std::string_view text) {
  text = trim(text);
  std::string_view fraction = text.substr(0, text.find_first_not_of("0123456789."));
  Quantity quantity{.unit = lowercase(trim(text.substr(fraction.size())))};
  const std::string_view whole = take_until(fraction, '.');
  if ((whole.empty() && fraction.empty()) || fraction.find('.') != std::string_view::npos) return std::nullopt;
  long double scale = 1;
  for (const char digit : whole) quantity.number = quantity.number * 10 + (digit - '0');
  for (const char digit : fraction.substr(0, 18)) {
    quantity.number = quantity.number * 10 + (digit - '0');
    scale *= 10;
  }
  quantity.number /= scale;
  return quantity;
}

// The bytes in "g", "gb" and so on, or 0 for no such unit.
Bytes size_unit(std::string_view unit, std::initializer_list<std::string_view> endings) {
  const auto letter = unit.empty() ? std::string_view::npos : size_letters.find(unit[0]);
  if (letter == std::string_view::npos) return 0;
  return std::find(endings.begin(), endings.end(), unit.substr(1)) == endings.end() ? 0 : Bytes{1024} << (10 * letter);
}

}  // namespace

Result<Bytes> parse_size(std::string_view text, BareNumber bare) {
  if (trim(text).empty()) return fail("the size is empty; write one such as 32G");
  if (trim(text).starts_with('-')) return fail("{} is negative; a size must be more than zero", quote(text));
  const auto quantity = to_quantity(text);
  if (!quantity) return fail("{} is not a size such as 512M, 32G or 1.5G", quote(text));
  if (quantity->number == 0) return fail("{} is zero; a size must be more than zero", quote(text));
  if (quantity->unit.empty() && bare == BareNumber::refused) {
    return fail("{} has no unit, and tools disagree on what that means; add M or G", quote(text));
  }
  Bytes unit = quantity->unit.empty() ? mebibyte : size_unit(quantity->unit, {"", "b", "i", "ib"});
  if (quantity->unit == "b") unit = 1;
  if (unit == 0) return fail("{} has an unknown unit; use K, M, G or T, as in 32G", quote(text));
  const long double bytes = std::ceil(quantity->number * static_cast<long double>(unit));
  if (bytes > largest_size) return fail("{} is too large; the most is {}", quote(text), format_size(largest_size));
  if (bytes < mebibyte) return fail("{} is too small; the least is 1M", quote(text));
  return static_cast<Bytes>(bytes);
}

Result<Bytes> parse_slurm_size(std::string_view text) {
  std::string_view rest = text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
  if (rest.starts_with('+')) rest.remove_prefix(1);
  const std::string_view digits = rest.substr(0, rest.find_first_not_of(decimal_digits));
  const std::string suffix = lowercase(rest.substr(digits.size()));
  const Bytes unit = suffix.empty() ? mebibyte : size_unit(suffix, {"", "b"});
  if (digits.empty() || unit == 0)
    return fail("Slurm refuses {}: it takes a whole number with K, M, G or T", quote(text));
  const auto number = to_integer<Bytes>(digits);
  if (!number || *number > (Bytes{1} << 62U) / unit) return fail("{} is too large", quote(text));
  return round_up(*number * unit, mebibyte);
}

std::string format_size(Bytes size) {
  if (size == 0) return "0";
  for (std::size_t power = size_letters.size(); power > 0; --power) {
    const Bytes unit = Bytes{1} << (10 * power);
    if (size % unit == 0) return format("{}{}", size / unit, "KMGT"[power - 1]);
  }
  return format("{}B", size);
}

std::string approximate_size(Bytes size) {
  std::size_t power = 1;
  while (power < size_letters.size() && size >> (10 * (power + 1)) != 0) ++power;
  const auto tenths = std::llround(std::ldexp(static_cast<double>(size) * 10, -10 * static_cast<int>(power)));
  const char letter = "KMGT"[power - 1];
  if (tenths >= 1000 || tenths % 10 == 0) return format("{}{}", (tenths + 5) / 10, letter);
  return format("{}.{}{}", tenths / 10, tenths % 10, letter);
}

Result<Count> parse_count(std::string_view text) {
  const auto count = to_integer<Count>(trim(text));
  if (count && *count >= 1 && *count <= largest_count) return *count;
  return fail("{} is not a whole number from 1 to {}", quote(text), largest_count);
}

Result<Seconds> parse_slurm_time(std::string_view text) {
  if (text == "-1" || equal_ignoring_case(text, "infinite") || equal_ignoring_case(text, "unlimited")) return 0;
  const bool has_days = text.find('-') != std::string_view::npos;
  std::string_view clock = text;
  std::vector<std::string_view> parts;
  if (has_days) parts.push_back(take_until(clock, '-'));
  for (const auto part : split(clock, ':')) parts.push_back(part);
  constexpr std::array<Seconds, 4> units{86400, 3600, 60, 1};
  const std::size_t first = has_days ? 0 : parts.size() >= 3 ? 1 : 2;
  const auto malformed = [&] {
    return fail("{} is not a time: use M, M:S, H:M:S, D-H, D-H:M or D-H:M:S", quote(text));
  };
  if (parts.empty() || first + parts.size() > units.size()) return malformed();
  Seconds total = 0;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (parts[index].empty() || parts[index].find_first_not_of(decimal_digits) != std::string_view::npos) {
      return malformed();
    }
    total += to_integer<Count>(parts[index]).value_or(UINT32_MAX) * units.at(first + index);
  }
  if (total > INT32_MAX) return fail("{} is more than the 68 years that Slurm can count", quote(text));
  return total;
}

std::string format_slurm_time(Seconds time) {
  const std::string days = time >= 86400 ? format("{}-", time / 86400) : "";
  return format("{}{:02}:{:02}:{:02}", days, time / 3600 % 24, time / 60 % 60, time % 60);
}

Result<Milliseconds> parse_duration(std::string_view text) {
  const auto quantity = to_quantity(text);
  const std::string unit = quantity ? quantity->unit : "?";
  const int seconds = unit.empty() || unit == "s" ? 1 : unit == "m" ? 60 : unit == "h" ? 3600 : unit == "d" ? 86400 : 0;
  if (seconds == 0) return fail("{} is not a duration such as 90s, 5m or 2h", quote(text));
  const long double total = quantity->number * seconds;
  if (total <= 0 || total > longest_time) return fail("{} must be more than zero and at most ten years", quote(text));
  return std::max<Milliseconds>(std::llround(total * 1000), 1);
}

std::string format_duration(Seconds time) {
  const auto pair = [](Seconds large, char large_unit, Seconds small, char small_unit) {
    return small == 0 ? format("{}{}", large, large_unit) : format("{}{} {}{}", large, large_unit, small, small_unit);
  };
  if (time >= 86400) return pair(time / 86400, 'd', time / 3600 % 24, 'h');
  if (time >= 3600) return pair(time / 3600, 'h', time / 60 % 60, 'm');
  if (time >= 60) return pair(time / 60, 'm', time % 60, 's');
  return format("{}s", time);
}

Result<int> parse_signal(std::string_view text) {
  std::string_view name = trim(text);
  if (const auto number = to_integer<int>(name); number && *number > 0 && *number < NSIG) return *number;
  if (equal_ignoring_case(name.substr(0, 3), "sig")) name.remove_prefix(3);
  for (const auto& known : signal_names) {
    if (equal_ignoring_case(known.name, name)) return known.number;
  }
  return fail("{} is not a signal such as USR1 or TERM", quote(text));
}

std::string signal_name(int signal) {
  for (const auto& known : signal_names) {
    if (known.number == signal) return format("SIG{}", known.name);
  }
  return format("signal {}", signal);
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace seval

#pragma once

// fmt's assertions live in its shared library, which neither the plugin nor the static tool links.
#define FMT_ASSERT(condition, message) ((void)0)
#include <fmt/core.h>

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"

namespace seval {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, compiled once. An object, so that argument-dependent lookup never finds std::format.
inline constexpr struct {
  template <class... Args>
  std::string operator()(fmt::format_string<const Args&...> pattern, const Args&... arguments) const {
    return format_arguments(pattern, fmt::make_format_args(arguments...));
  }
} format;

template <class... Args>
Error fail(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  return Error{format_arguments(pattern, fmt::make_format_args(arguments...))};
}

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);

// Keeps empty pieces; an empty text has no pieces.
std::vector<std::string_view> split(std::string_view text, char separator);

// Removes and returns the text up to the first separator, or all of it.
std::string_view take_until(std::string_view& text, char separator);

// What follows the last slash.
std::string_view base_name(std::string_view path);

template <class Range>
std::string join(const Range& pieces, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& piece : pieces) {
    joined.append(before).append(piece);
    before = separator;
  }
  return joined;
}

// The whole text as a decimal number that fits T.
template <class T>
std::optional<T> to_integer(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Safe for a terminal or a log: control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

// Printable, shortened and in single quotes, for messages.
std::string quote(std::string_view text);

// One word for a POSIX shell.
std::string shell_quote(std::string_view text);

// The candidate that `word` is most likely a misspelling of, if one is close.
std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates);

// An enum has names if `names(Enum{})` lists them in the order of its values.
template <class Enum>
std::string_view name_of(Enum value) {
  return names(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
Result<Enum> parse_name(std::string_view text) {
  const auto all = names(Enum{});
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (equal_ignoring_case(all[index], text)) return static_cast<Enum>(index);
  }
  return fail("{} is not one of {}", quote(text), join(all, ", "));
}

}  // namespace seval

// Small questions about text that the readers and rules share.
#pragma once

#include <string_view>

#include "core/text.hpp"

namespace seval {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
inline constexpr std::string_view c_spaces = " \t\n\v\f\r";  // what isspace() accepts

inline bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
inline bool mentions(std::string_view text, char letter) { return text.find(letter) != std::string_view::npos; }

// Here and below, `words` has one space between each two.
inline bool mentions_any(std::string_view text, std::string_view words) {
  while (!words.empty()) {
    if (mentions(text, take_until(words, ' '))) return true;
  }
  return false;
}

inline bool is_among(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    if (word == take_until(words, ' ')) return true;
  }
  return false;
}

// The text up to its first space.
inline std::string_view leading_word(std::string_view text) { return text.substr(0, text.find_first_of(c_spaces)); }

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

}  // namespace seval

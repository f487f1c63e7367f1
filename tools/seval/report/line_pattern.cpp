#include "seval/report/line_pattern.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace seval {
namespace {

// Bounds the work that one hit costs in a log without line ends.
constexpr std::size_t line_reach = 2048;

// The position of the `]` that closes the bracket expression opened at `open`.
std::size_t bracket_end(std::string_view expression, std::size_t open) {
  std::size_t at = open + (expression.substr(open + 1).starts_with('^') ? 2 : 1);
  if (expression.substr(at).starts_with(']')) ++at;
  for (; at < expression.size() && expression[at] != ']'; ++at) {
    const std::string_view pair = expression.substr(at, 2);
    if (pair == "[:" || pair == "[." || pair == "[=") {
      at = std::min(expression.find(std::string{pair[1], ']'}, at + 2), expression.size()) + 1;
    }
  }
  return at;
}

std::string with_digit_classes(std::string_view expression) {
  std::string result;
  for (std::size_t i = 0, brackets_end = 0; i < expression.size(); ++i) {
    if (expression[i] == '[' && i >= brackets_end) brackets_end = bracket_end(expression, i);
    const bool in_brackets = i < brackets_end;
    if (expression.substr(i, 2) == "\\d") {
      result += in_brackets ? "[:digit:]" : "[0-9]";
      ++i;
    } else {
      result += expression[i];
      if (expression[i] == '\\' && !in_brackets) result += expression.substr(++i, 1);
    }
  }
  return result;
}

// The position of the `)` that closes the group opened at `open`.
std::size_t group_end(std::string_view expression, std::size_t open) {
  std::size_t at = open + 1;
  for (; at < expression.size() && expression[at] != ')'; ++at) {
    if (expression[at] == '\\') {
      ++at;
    } else if (expression[at] == '[') {
      at = bracket_end(expression, at);
    } else if (expression[at] == '(') {
      at = group_end(expression, at);
    }
  }
  return at;
}

}  // namespace

std::string_view line_around(std::string_view text, std::size_t position) {
  const auto ends_line = [](char c) { return c == '\n' || c == '\r' || c == '\0'; };
  std::size_t first = position;
  std::size_t last = position;
  while (first > 0 && position - first < line_reach && !ends_line(text[first - 1])) --first;
  while (last < text.size() && last - position < line_reach && !ends_line(text[last])) ++last;
  return text.substr(first, last - first);
}

std::size_t end_of(std::string_view part, std::string_view whole) {
  return static_cast<std::size_t>(part.data() - whole.data()) + part.size();
}

std::vector<Literals> required_literals(std::string_view expression) {
  std::vector<std::vector<Literals>> alternatives(1);
  std::string run;
  const auto end_run = [&] {
    if (!run.empty()) alternatives.back().push_back({std::exchange(run, {})});
  };
  for (std::size_t i = 0; i < expression.size(); ++i) {
    const char c = expression[i];
    const char next = i + 1 < expression.size() ? expression[i + 1] : '\0';
    if (c == '\\' && next != '\0' && std::strchr("\\.[]()*+?{}|^$/-", next) != nullptr) {
      run += expression[++i];
    } else if (std::strchr("\\.[()*+?{|^$", c) == nullptr) {
      run += c;
    } else {
      // What comes before a repeat may be absent, and repeats can be stacked, as in "a+?".
      if (std::strchr("*+?{", c) != nullptr && !run.empty()) run.pop_back();
      end_run();
      if (c == '\\') ++i;
      if (c == '[') i = bracket_end(expression, i);
      if (c == '{') i = std::min(expression.find('}', i), expression.size());
      if (c == '|') alternatives.emplace_back();
      if (c == '(') {
        const std::size_t open = std::exchange(i, group_end(expression, i));
        if (expression.find_first_of("*+?{", i + 1) == i + 1) continue;
        std::ranges::move(required_literals(expression.substr(open + 1, i - open - 1)),
                          std::back_inserter(alternatives.back()));
      }
    }
  }
  end_run();
  if (alternatives.size() == 1) return alternatives[0];
  Literals any;
  for (const auto& required : alternatives) {
    if (required.empty()) return {};
    const auto shortest = [](const Literals& texts) { return std::ranges::min(texts, {}, &std::string::size).size(); };
    std::ranges::copy(std::ranges::max(required, {}, shortest), std::back_inserter(any));
  }
  return {any};
}

Result<LinePattern> LinePattern::compile(std::string_view expression) {
  const std::string posix = with_digit_classes(expression);
  auto regex = std::make_unique<regex_t>();
  if (const int code = regcomp(regex.get(), posix.c_str(), REG_EXTENDED | REG_NEWLINE); code != 0) {
    std::array<char, 128> reason{};
    regerror(code, regex.get(), reason.data(), reason.size());
    return Error{reason.data()};
  }
  LinePattern pattern;
  pattern.regex_.reset(regex.release(), [](regex_t* compiled) {
    regfree(compiled);
    delete compiled;
  });
  for (Literals& texts : required_literals(posix)) pattern.required_.emplace_back(std::move(texts));
  if (pattern.search("") != std::string_view::npos) return Error{"it matches an empty line"};
  return pattern;
}

std::size_t LinePattern::search(std::string_view text) const {
  const std::string line(text);  // glibc needs no terminator here, but AddressSanitizer looks for one
  regmatch_t range{0, static_cast<regoff_t>(text.size())};
  return regexec(regex_.get(), line.c_str(), 1, &range, REG_STARTEND) == 0 ? static_cast<std::size_t>(range.rm_so)
                                                                           : std::string_view::npos;
}

std::size_t LinePattern::find(std::string_view text) const {
  for (std::size_t from = 0; from < text.size();) {
    // The expression is slow, so it sees no line before the last of its plain texts has appeared.
    std::size_t earliest = from;
    for (const TextSet& texts : required_) {
      earliest = std::max(earliest, texts.find(text, from));
      if (earliest == std::string_view::npos) return earliest;
    }
    const std::string_view line = line_around(text, earliest);
    const std::size_t end = end_of(line, text);
    if (const std::size_t match = search(line); match != std::string_view::npos) return end - line.size() + match;
    from = end + 1;
  }
  return std::string_view::npos;
}

}  // namespace seval

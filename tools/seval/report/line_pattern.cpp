#include "seval/report/line_pattern.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace seval {
namespace {

// Bounds the work that one hit costs in a log without line ends.
constexpr std::size_t line_reach = 2048;

std::string with_digit_classes(std::string_view expression) {
  std::string result;
  for (std::size_t i = 0; i < expression.size(); ++i) {
    const std::string_view piece = expression.substr(i, expression[i] == '\\' ? 2 : 1);
    result += piece == "\\d" ? "[0-9]" : piece;
    i += piece.size() - 1;
  }
  return result;
}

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

std::vector<std::string> required_literals(std::string_view expression) {
  using Literals = std::vector<std::string>;
  const auto shortest = [](const Literals& texts) {
    return texts.empty() ? 0 : std::ranges::min(texts, {}, &std::string::size).size();
  };
  std::vector<Literals> best(1);  // of each top-level alternative
  const auto consider = [&](Literals texts) {
    if (shortest(texts) >= shortest(best.back())) best.back() = std::move(texts);
  };
  std::string run;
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
      consider({std::exchange(run, {})});
      if (c == '\\') ++i;
      if (c == '[') i = bracket_end(expression, i);
      if (c == '{') i = std::min(expression.find('}', i), expression.size());
      if (c == '|') best.emplace_back();
      if (c == '(') {
        const std::size_t open = std::exchange(i, group_end(expression, i));
        const bool is_repeated = expression.find_first_of("*+?{", i + 1) == i + 1;
        if (!is_repeated) consider(required_literals(expression.substr(open + 1, i - open - 1)));
      }
    }
  }
  consider({run});
  Literals all;
  for (const Literals& texts : best) {
    if (shortest(texts) == 0) return {};
    all.insert(all.end(), texts.begin(), texts.end());
  }
  return all;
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
  pattern.literals_ = required_literals(posix);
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
  if (literals_.empty()) {
    for (std::size_t from = 0; from < text.size();) {
      const std::string_view line = line_around(text.substr(from), 0);
      if (const std::size_t match = search(line); match != std::string_view::npos) return from + match;
      from += line.size() + (line.size() < line_reach ? 1 : 0);
    }
    return std::string_view::npos;
  }
  std::size_t first = std::string_view::npos;
  for (const std::string& literal : literals_) {
    const std::size_t end = std::min(first, text.size());
    for (std::size_t from = 0; from < end;) {
      const auto* hit = static_cast<const char*>(
          memmem(&text[from], std::min(end + literal.size(), text.size()) - from, literal.data(), literal.size()));
      if (hit == nullptr) break;
      const std::string_view line = line_around(text, static_cast<std::size_t>(hit - text.data()));
      const auto start = static_cast<std::size_t>(line.data() - text.data());
      if (const std::size_t match = search(line); match != std::string_view::npos) {
        first = std::min(first, start + match);
        break;
      }
      from = start + line.size() + 1;
    }
  }
  return first;
}

}  // namespace seval

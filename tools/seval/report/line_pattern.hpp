// A POSIX extended regular expression that finds its line in a large block of text quickly.
#pragma once

#include <regex.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"
#include "seval/report/text_set.hpp"

namespace seval {

// The line of `text` that holds `position`. A carriage return ends a line too, as progress bars use it so.
std::string_view line_around(std::string_view text, std::size_t position);

// Where `part`, a view of `whole`, ends in it.
std::size_t end_of(std::string_view part, std::string_view whole);

// Plain texts: every match of the expression holds at least one from each list.
using Literals = std::vector<std::string>;
std::vector<Literals> required_literals(std::string_view expression);

class LinePattern {
 public:
  // As `grep -E` reads it, and `\d` is a digit.
  static Result<LinePattern> compile(std::string_view expression);

  // Where the first match in `text` starts, or npos.
  std::size_t find(std::string_view text) const;

 private:
  std::size_t search(std::string_view text) const;

  std::shared_ptr<regex_t> regex_;
  std::vector<TextSet> required_;
};

}  // namespace seval

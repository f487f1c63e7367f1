// A POSIX extended regular expression that finds its line in a large block of text quickly.
#pragma once

#include <regex.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"

namespace seval {

// The line of `text` that holds `position`. A carriage return ends a line too, as progress bars use it so.
std::string_view line_around(std::string_view text, std::size_t position);

// Plain texts of which every match of the expression holds at least one; none if they cannot be told.
std::vector<std::string> required_literals(std::string_view expression);

class LinePattern {
 public:
  // As `grep -E` reads it, and `\d` is a digit.
  static Result<LinePattern> compile(std::string_view expression);

  // Where the first match in `text` starts, or npos.
  std::size_t find(std::string_view text) const;

 private:
  std::size_t search(std::string_view text) const;

  std::shared_ptr<regex_t> regex_;
  std::vector<std::string> literals_;
};

}  // namespace seval

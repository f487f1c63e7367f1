// The results of `seval doctor`, printed as they come.
#pragma once

#include <cstdio>

#include "core/text.hpp"
#include "seval/arguments.hpp"

namespace seval {

class Checkup {
 public:
  static void pass(std::string_view text) { line("ok", text); }
  static void skip(std::string_view text) { line("skip", text); }

  void failure(std::string_view text, std::string_view remedy) {
    ++failures_;
    line("FAIL", text);
    line("", format("fix: {}", remedy));
  }

  int failures() const { return failures_; }

 private:
  static void line(std::string_view label, std::string_view text) {
    print(format("{:<6}{}\n", label, printable(text)));
    (void)std::fflush(stdout);
  }

  int failures_ = 0;
};

}  // namespace seval

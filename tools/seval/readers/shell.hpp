// Splits a shell script into commands and comments, without running or expanding anything.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace seval {

struct ShellWord {
  std::string text;  // without its quotes
  std::size_t offset = 0;
  bool literal = true;  // the shell expands nothing in it
};

// A keyword such as `do` or `else` is a command of its own. Redirections are left out.
struct ShellCommand {
  std::vector<ShellWord> words;  // never empty
  bool background = false;
  bool substituted = false;  // inside $(...) or backquotes
};

struct ShellScript {
  std::vector<ShellCommand> commands;
  std::vector<std::size_t> comments;  // the offset of each '#' that starts one, so none from a string or here-document
  bool cut_short = false;             // there were more than max_shell_words
};

inline constexpr std::size_t max_shell_words = 500'000;

ShellScript scan_shell(std::string_view text);

}  // namespace seval

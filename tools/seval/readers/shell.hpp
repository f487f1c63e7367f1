// Splits a shell script into commands and comments, without running or expanding anything.
#pragma once

#include <cstddef>
#include <span>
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
  std::size_t job = 0;           // 0 in the foreground; the commands that one '&' puts in the background share a number
  std::size_t loops = 0;         // how many loops repeat it; in the background, how many repeat its '&'
  bool substituted = false;      // inside $(...) or backquotes

  // The words from the program on, without leading assignments or wrappers such as env.
  std::span<const ShellWord> program_words() const;
  // Without its folder. Empty if the command only assigns.
  std::string_view program() const;
  // False for a keyword, a builtin or a small tool.
  bool is_work() const;
};

struct ShellScript {
  std::vector<ShellCommand> commands;
  std::vector<std::size_t> comments;  // the offset of each '#' that starts one, so none from a string or here-document
  bool cut_short = false;             // there were more than max_shell_words

  bool runs(std::string_view programs) const;  // with a space between each two
};

inline constexpr std::size_t max_shell_words = 500'000;

ShellScript scan_shell(std::string_view text);

}  // namespace seval

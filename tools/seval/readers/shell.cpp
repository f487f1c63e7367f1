#include "seval/readers/shell.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "seval/readers/source.hpp"

namespace seval {
namespace {

class ShellScanner {
 public:
  explicit ShellScanner(std::string_view text) : text_(text) {}

  ShellScript scan() {
    while (at_ < text_.size() && words_ < max_shell_words) {
      if (level().in_quotes) {
        scan_quoted();
      } else if (!scan_operator()) {
        scan_word_part();
      }
    }
    end_command();
    script_.cut_short = at_ < text_.size();
    return std::move(script_);
  }

 private:
  enum class Role : std::uint8_t { argument, redirection, here_document };

  // A loop, an if, a case, or commands in braces or parentheses.
  struct Block {
    bool is_loop;
    std::size_t list_start;  // of the list that the block is part of
  };

  // The script itself, or one command substitution in it.
  struct Level {
    char closer = '\0';
    std::size_t open_parentheses = 0;
    bool in_quotes = false;
    Role role = Role::argument;  // of the word being read
    std::optional<ShellWord> word{};
    ShellCommand command{};
    std::size_t list_start = 0;  // the first command that a '&' would put in the background
    std::vector<Block> blocks{};
  };

  Level& level() { return levels_.back(); }

  ShellWord& word() {
    if (!level().word) level().word = ShellWord{{}, at_};
    return *level().word;
  }

  bool take(std::string_view token) {
    const bool found = text_.substr(at_).starts_with(token);
    if (found) at_ += token.size();
    return found;
  }

  std::string_view take_until(char end) {
    const std::size_t stop = std::min(text_.find(end, at_), text_.size());
    const std::size_t start = std::exchange(at_, stop);
    return text_.substr(start, stop - start);
  }

  void skip_nested(char open, char close, std::size_t depth) {
    for (; depth > 0 && at_ < text_.size(); ++at_) {
      if (text_[at_] == open) ++depth;
      if (text_[at_] == close) --depth;
    }
  }

  void end_word() {
    if (!level().word) return;
    ShellWord done = *std::exchange(level().word, std::nullopt);
    const Role role = std::exchange(level().role, Role::argument);
    ++words_;
    if (role == Role::here_document) delimiters_.push_back(done.text);
    if (role != Role::argument) return;
    const bool first = level().command.words.empty();
    if (first && is_among(done.text, "for select while until if case {")) open_block(!is_among(done.text, "if case {"));
    if (first && is_among(done.text, "done fi esac }")) close_block();
    const bool keyword = first && is_among(done.text, "if then else elif while until do { ! time");
    level().command.words.push_back(std::move(done));
    if (keyword) emit();
  }

  void open_block(bool is_loop) {
    constexpr std::size_t deepest = 64;
    if (level().blocks.size() == deepest) return;
    level().blocks.push_back({is_loop, std::exchange(level().list_start, script_.commands.size())});
    if (is_loop) ++loops_;
  }

  void close_block() {
    if (level().blocks.empty()) return;
    level().list_start = level().blocks.back().list_start;
    if (level().blocks.back().is_loop) --loops_;
    level().blocks.pop_back();
  }

  void emit() {
    if (level().command.words.empty()) return;
    level().command.substituted = levels_.size() > 1;
    level().command.loops = loops_;
    script_.commands.push_back(std::exchange(level().command, {}));
  }

  void end_command() {
    end_word();
    emit();
  }

  void end_list(bool background) {
    end_command();
    for (std::size_t i = level().list_start; background && i < script_.commands.size(); ++i) {
      if (script_.commands[i].job != 0) continue;
      script_.commands[i].job = at_;
      script_.commands[i].loops = loops_;
    }
    level().list_start = script_.commands.size();
  }

  void skip_here_documents() {
    for (const std::string& delimiter : std::exchange(delimiters_, {})) {
      for (bool ended = false; !ended && at_ < text_.size(); take("\n")) {
        const std::string_view line = take_until('\n');
        const std::size_t first = std::min(line.find_first_not_of('\t'), line.size());
        ended = line.substr(first, line.find('\r') - first) == delimiter;
      }
    }
  }

  void redirect(Role role) {
    if (level().word && level().word->text.find_first_not_of("0123456789") == std::string::npos) level().word.reset();
    end_word();
    level().role = role;
  }

  bool scan_redirection() {
    if (take("<(") || take(">(")) {
      enter(')');
    } else if (!text_.substr(at_).starts_with("<<<") && (take("<<-") || take("<<"))) {
      redirect(Role::here_document);
    } else if (take("<<<") || take("&>>") || take("&>") || take(">>") || take(">&") || take("<&") || take(">|") ||
               take("<") || take(">")) {
      redirect(Role::redirection);
    } else {
      return false;
    }
    return true;
  }

  bool scan_operator() {
    const char next = text_[at_];
    if (next == '#' && !level().word) {
      script_.comments.push_back(at_);
      take_until('\n');
      return true;
    }
    if (!mentions(" \t\r\n;&|()<>", next)) return take("\\\n");
    if (scan_redirection()) return true;
    if (take(" ") || take("\t") || take("\r")) {
      end_word();
    } else if (take("&&") || take("||") || take("|&") || take("|")) {
      end_command();
    } else if (take(";;")) {
      end_list(false);
      word().text = ";;";
      end_list(false);
    } else if (take("((")) {
      skip_nested('(', ')', 2);
    } else {
      ++at_;
      scan_separator(next);
    }
    return true;
  }

  void scan_separator(char separator) {
    if (separator == ')' && level().open_parentheses == 0 && level().closer == ')') return leave();
    if (separator == '(') {
      end_command();
      ++level().open_parentheses;
      open_block(false);
    } else if (separator == ')' && level().open_parentheses > 0) {
      end_command();
      --level().open_parentheses;
      close_block();
    } else {
      end_list(separator == '&');
    }
    if (separator == '\n') skip_here_documents();
  }

  void enter(char closer) {
    constexpr std::size_t deepest = 16;
    word().literal = false;
    if (levels_.size() < deepest) levels_.push_back({.closer = closer, .list_start = script_.commands.size()});
  }

  void leave() {
    end_command();
    while (!level().blocks.empty()) close_block();
    levels_.pop_back();
  }

  bool scan_expansion() {
    if (text_[at_] != '$' && text_[at_] != '`') return false;
    const std::size_t start = at_;
    word().literal = false;
    if (take("$((")) {
      skip_nested('(', ')', 2);
    } else if (take("${")) {
      skip_nested('{', '}', 1);
      word().text += text_.substr(start, at_ - start);
    } else if (take("$(")) {
      enter(')');
    } else if (take("`")) {
      level().closer == '`' ? leave() : enter('`');
    } else if (!level().in_quotes && take("$'")) {
      while (at_ < text_.size() && !take("'")) at_ += text_[at_] == '\\' && at_ + 1 < text_.size() ? 2U : 1U;
    } else {
      word().text += text_[at_++];
    }
    return true;
  }

  void scan_character() {
    std::string& text = word().text;
    take("\\");
    if (at_ < text_.size()) text += text_[at_++];
  }

  void scan_quoted() {
    if (take("\"")) {
      level().in_quotes = false;
    } else if (!scan_expansion()) {
      scan_character();
    }
  }

  void scan_word_part() {
    std::string& text = word().text;
    if (take("'")) {
      text += take_until('\'');
      take("'");
    } else if (take("\"")) {
      level().in_quotes = true;
    } else if (!scan_expansion()) {
      scan_character();
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t words_ = 0;
  std::size_t loops_ = 0;
  std::vector<Level> levels_{1};
  std::vector<std::string> delimiters_;  // of the here-documents that start at the next line
  ShellScript script_;
};

}  // namespace

std::span<const ShellWord> ShellCommand::program_words() const {
  const auto first = std::ranges::find_if(words, [](const ShellWord& word) {
    return !mentions(word.text, '=') && !is_among(word.text, "command env nohup");
  });
  return {first, words.end()};
}

std::string_view ShellCommand::program() const {
  const std::span<const ShellWord> rest = program_words();
  return rest.empty() ? "" : base_name(rest.front().text);
}

bool ShellCommand::is_work() const {
  return !program().empty() &&
         !is_among(program(),
                   ". : ;; [ [[ { } ! break case cat cd conda continue cp date do done echo elif else esac exit export "
                   "fi for function hostname if kill ln local ls mkdir ml module mv printf pwd read return rm scontrol "
                   "set shift source test then time touch trap true ulimit unset until while");
}

bool ShellScript::runs(std::string_view programs) const {
  return std::ranges::any_of(commands, [&](const ShellCommand& one) { return is_among(one.program(), programs); });
}

ShellScript scan_shell(std::string_view text) { return ShellScanner(text).scan(); }

}  // namespace seval

// A subcommand's options. CLI11 does the work, behind this front so that it is compiled once.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "seval/commands.hpp"

namespace seval {

class Arguments {
 public:
  using Store = std::function<Status(std::string_view value)>;

  Arguments(const std::string& command, const std::string& description);
  ~Arguments();
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  // `names` is "--json" or "-c,--cpus-per-task". An empty `help` hides the option.
  void flag(const std::string& names, bool& target, const std::string& help);
  // `store` is called for each use, in order. With no `value_name`, a value is optional and must follow an equals sign.
  void option(const std::string& names, const std::string& value_name, Store store, const std::string& help);
  void option(const std::string& names, const std::string& value_name, std::optional<std::string>& last,
              const std::string& help);
  void option(const std::string& names, const std::string& value_name, std::vector<std::string>& all,
              const std::string& help);
  // `most` is -1 for any number.
  void positional(const std::string& name, std::vector<std::string>& target, int least, int most,
                  const std::string& help);
  // Takes the words after "--" untouched. Without this call they are positional.
  void after_dashes(const std::string& name, std::vector<std::string>& target, const std::string& help);

  // Returns an exit code if the command should stop here: 0 after --help, usage_error after saying what is wrong.
  std::optional<int> parse(Words words);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

// Writes to standard output.
void print(std::string_view text);

}  // namespace seval

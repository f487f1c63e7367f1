#include "seval/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "core/text.hpp"
#include "node/system.hpp"

namespace seval {

struct Arguments::Parser {
  CLI::App app;
  std::vector<std::string>* after_dashes = nullptr;
};

Arguments::Arguments(const std::string& command, const std::string& description) : parser_(std::make_unique<Parser>()) {
  parser_->app.name("seval " + command)->description(description);
  parser_->app.get_formatter()->column_width(36);
}

Arguments::~Arguments() = default;

void Arguments::flag(const std::string& names, bool& target, const std::string& help) {
  auto* added = parser_->app.add_flag_callback(
      names, [&target] { target = true; }, help);
  if (help.empty()) added->group("");
}

void Arguments::option(const std::string& names, const std::string& value_name, Store store, const std::string& help) {
  const auto store_each = [store = std::move(store), is_flag = value_name.empty()](const CLI::results_t& values) {
    for (const auto& value : values) {
      const auto stored = store(is_flag && value == "true" ? "" : value);  // CLI11's word for no value
      if (!stored) throw CLI::ValidationError(stored.error().message);
    }
    return true;
  };
  auto* added = parser_->app.add_option(names, store_each, help)->type_name(value_name)->trigger_on_parse();
  if (value_name.empty()) added->expected(0);
  if (help.empty()) added->group("");
}

void Arguments::option(const std::string& names, const std::string& value_name, std::optional<std::string>& last,
                       const std::string& help) {
  option(
      names, value_name, [&last](std::string_view value) { return assign(last, Result(std::string(value))); }, help);
}

void Arguments::option(const std::string& names, const std::string& value_name, std::vector<std::string>& all,
                       const std::string& help) {
  const auto append = [&all](std::string_view value) { return assign(all.emplace_back(), Result(std::string(value))); };
  option(names, value_name, append, help);
}

void Arguments::positional(const std::string& name, std::vector<std::string>& target, int least, int most,
                           const std::string& help) {
  const auto keep = [&target](const CLI::results_t& values) {
    target = values;
    return true;
  };
  parser_->app.add_option(name, keep, help)
      ->expected(std::max(least, 1), most)
      ->required(least > 0)
      ->type_name("")
      ->allow_extra_args(most < 0);
}

void Arguments::after_dashes(const std::string& name, std::vector<std::string>& target, const std::string& help) {
  parser_->after_dashes = &target;
  parser_->app.footer(format("After --:\n  {:<34}{}", name, help));
}

std::optional<int> Arguments::parse(Words words) {
  std::vector<std::string> own(words.begin(), words.end());
  if (const auto dashes = std::find(own.begin(), own.end(), "--");
      parser_->after_dashes != nullptr && dashes != own.end()) {
    parser_->after_dashes->assign(dashes + 1, own.end());
    own.erase(dashes, own.end());
  }
  std::reverse(own.begin(), own.end());  // as CLI11 wants them
  try {
    parser_->app.parse(own);
  } catch (const CLI::CallForHelp&) {
    print(parser_->app.help());
    return 0;
  } catch (const CLI::ParseError& error) {
    say(format("{} (see '{} --help')", printable(error.what()), parser_->app.get_name()));
    return usage_error;
  }
  return std::nullopt;
}

void print(std::string_view text) { (void)std::fwrite(text.data(), 1, text.size(), stdout); }

}  // namespace seval

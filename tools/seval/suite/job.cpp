#include "seval/suite/job.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "core/text.hpp"
#include "seval/report/table.hpp"

namespace seval {
namespace {

// scancel signals only the script, and bash runs no trap while a command is in the foreground. A background command
// would start with SIGINT and SIGQUIT ignored.
constexpr std::string_view phase_function = R"(status=0
trap 'status=143; kill $! 2>/dev/null' TERM
phase() {
  (trap - INT QUIT; exec "$seval" phase "$@") &
  wait $! || { status=$((status ? status : $?)); wait; }
}
)";

// Keeps the letters of any script, and nothing that sbatch or a shell reads as more than a letter.
std::string as_file_name(std::string_view test) {
  std::string name = printable(test);
  const auto is_special = [](unsigned char byte) {
    return byte < 0x80 && std::isalnum(byte) == 0 && byte != '-' && byte != '.';
  };
  std::ranges::replace_if(name, is_special, '_');
  return std::string(first_bytes(name, 200));
}

// A flag for all roles beats a role's key, as it does with --eval-config.
std::vector<std::string> evaluator_options(const Config& config, const SlurmOptions& chosen) {
  std::vector<std::string> words;
  for (const Role role : all_roles) {
    const auto add = [&](std::string_view name, const std::string& value) {
      if (chosen.has(format("eval-{}", name))) return;
      words.push_back(format("--eval-{}{}={}", role == Role::shared ? "" : format("{}-", name_of(role)), name, value));
    };
    const auto& [jobs, cores, memory] = config.roles[role];
    if (jobs) add("jobs", std::to_string(*jobs));
    if (cores) add("cores-per-job", std::to_string(*cores));
    if (memory) add("mem-per-job", format_size(*memory));
  }
  return words;
}

// Under a time limit of the user's own, the teardown takes only what the script's timeout leaves, or half a minute.
Seconds teardown_reserve(const SuiteTest& test, const SlurmOptions& chosen) {
  const auto allowance = static_cast<Seconds>(test.teardown_allowance());
  if (allowance == 0 || !chosen.has("time")) return allowance;
  const Seconds limit = round_up<Seconds>(parse_slurm_time(chosen.text("time")).value_or(0), 60);
  return limit == 0 ? 0 : std::clamp<Seconds>(limit - static_cast<Seconds>(test.timeout), 30, allowance);
}

// Ray's driver_setup names a bash script, which need not be executable. Anything else is a command.
std::string setup_command(std::string_view setup, const std::filesystem::path& folder) {
  setup = trim(setup);
  const auto is_file = [&](std::string_view name) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(folder / name, ignored);
  };
  const auto name = is_file(setup) ? setup : setup.substr(0, setup.find_first_of(c_spaces));
  if (!is_file(name)) return std::string(setup);
  const std::string path = folder / name;
  return format("{}{}{}", access(path.c_str(), X_OK) == 0 ? "" : "bash ", shell_quote(path), setup.substr(name.size()));
}

}  // namespace

std::vector<PlacedWord> suite_job_options(const SuiteTest& test, std::span<const PlacedWord> typed) {
  std::vector<PlacedWord> own_words = test.slurm;
  own_words.insert(own_words.end(), typed.begin(), typed.end());
  Findings not_reported;
  const auto chosen = read_slurm_options(own_words, Program::sbatch, true, not_reported);

  std::vector<PlacedWord> words;
  const auto offer = [&](std::string_view name, const std::string& value, const Place& place) {
    if (!chosen.has(name)) words.push_back({format("--{}={}", name, value), place});
  };
  offer("job-name", printable(test.name), test.place);
  offer("output", as_file_name(test.name) + "-%j.out", test.place);
  offer("time", std::to_string(test.job_minutes()), test.timeout_place);
  if (const Seconds reserve = teardown_reserve(test, chosen); reserve > 0) {
    offer("eval-teardown", format_slurm_time(reserve), test.place);
  }
  if (test.evaluator) {
    for (auto& word : evaluator_options(test.evaluator->config, chosen)) {
      words.push_back({std::move(word), test.evaluator->place});
    }
  }
  words.insert(words.end(), own_words.begin(), own_words.end());
  return words;
}

std::string suite_job_script(const SuiteTest& test, const std::string& folder, const std::string& seval) {
  const auto phase = [](std::string_view options, std::string_view command) {
    return format("phase {} -- bash -c {}\n", options, shell_quote(trim(command)));
  };
  std::string script = format("#!/bin/bash\ncd {} || exit\nseval={}\n", shell_quote(folder), shell_quote(seval));
  if (test.evaluator) {
    const auto& config = test.evaluator->config;
    if (config.idle_timeout) script += format("export SEVAL_IDLE_TIMEOUT={}\n", *config.idle_timeout);
    if (config.cpu_tag) script += format("export SEVAL_CPU_TAG={}\n", shell_quote(*config.cpu_tag));
  }
  script += phase_function;
  if (!test.driver_setup.empty()) script += phase("setup", setup_command(test.driver_setup, folder));
  script += "((status)) || " + phase(format("work --timeout {}s", test.timeout), test.script);
  if (!test.teardown.empty()) script += "trap : TERM\n" + phase("teardown", test.teardown);
  return script + "exit $status\n";
}

}  // namespace seval

#include "core/options.hpp"

#include <algorithm>
#include <csignal>

#include "core/environment.hpp"
#include "core/text.hpp"

namespace seval {
namespace {

template <Role role>
Status store_memory(Options& options, std::string_view value) {
  return assign(options.roles[role].memory, parse_size(value));
}

template <Role role>
Status store_cores(Options& options, std::string_view value) {
  return assign(options.roles[role].cores, parse_count(value));
}

template <Role role>
Status store_jobs(Options& options, std::string_view value) {
  return assign(options.roles[role].jobs, parse_count(value));
}

template <auto member, auto parse>
Status store(Options& options, std::string_view value) {
  return assign(options.*member, parse(value));
}

Result<Bytes> parse_option_size(std::string_view value) { return parse_size(value); }

Result<std::string> parse_file_name(std::string_view value) {
  if (value.empty()) return fail("the file name is empty");
  return std::string(value);
}

Result<Seconds> parse_reserve(std::string_view value) {
  auto reserve = parse_slurm_time(trim(value));
  if (reserve && *reserve == 0) return fail("{} is no reserve; it must be at least a second (0:01)", quote(value));
  if (reserve && *reserve > longest_time) return fail("{} is more than ten years", quote(value));
  return reserve;
}

Result<int> parse_warning(std::string_view value) {
  auto signal = parse_signal(value);
  if (signal && (*signal == SIGKILL || *signal == SIGSTOP)) {
    return fail("a script cannot catch {}, so it would lose its teardown", signal_name(*signal));
  }
  return signal;
}

Result<std::string> parse_rule_list(std::string_view value) {
  if (auto checked = check_rule_list(value); !checked) return checked.error();
  return std::string(value);
}

constexpr auto option_specs = std::to_array<OptionSpec>({
    {"eval-mem-per-job", "SIZE", "Memory reserved and enforced for each evaluator job, such as 32G.",
     store_memory<Role::shared>},
    {"eval-cores-per-job", "N", "CPUs for each evaluator job.", store_cores<Role::shared>},
    {"eval-jobs", "N", "How many evaluator jobs run at once on a node (default 1).", store_jobs<Role::shared>},
    {"eval-build-mem-per-job", "SIZE", "Memory for each build job.", store_memory<Role::build>},
    {"eval-build-cores-per-job", "N", "CPUs for each build job.", store_cores<Role::build>},
    {"eval-build-jobs", "N", "How many build jobs run at once.", store_jobs<Role::build>},
    {"eval-verify-mem-per-job", "SIZE", "Memory for each verify job.", store_memory<Role::verify>},
    {"eval-verify-cores-per-job", "N", "CPUs for each verify job.", store_cores<Role::verify>},
    {"eval-verify-jobs", "N", "How many verify jobs run at once.", store_jobs<Role::verify>},
    {"eval-config", "FILE", "Read these values from the evaluator: block of a YAML file.",
     store<&Options::config, parse_file_name>},
    {"eval-headroom", "SIZE", "Memory for the script and its sruns (default 256M + 8M x jobs).",
     store<&Options::headroom, parse_option_size>},
    {"eval-role", "build|verify", "The role whose memory and CPUs this srun gets.", store<&Options::role, parse_role>},
    {"eval-oom", "stop|continue", "Whether an OOM kill ends the whole step (default stop).",
     store<&Options::oom, parse_name<OomPolicy>>},
    {"eval-teardown", "TIME", "Stop the work this long before the time limit, so that results can be saved.",
     store<&Options::teardown, parse_reserve>},
    {"eval-teardown-signal", "SIG", "Send the batch script this signal at the teardown deadline.",
     store<&Options::teardown_signal, parse_warning>},
    {"eval-teardown-stop", "steps|commands", "Stop steps at the deadline (default), or only seval's commands.",
     store<&Options::teardown_stop, parse_name<TeardownStop>>},
    {"eval-env", "NAME,...", "Turn environment rules on (NAME) or off (-NAME, none).",
     store<&Options::env, parse_rule_list>},
    {"eval-mem-per-worker", "SIZE", "Cap worker counts at the step's memory divided by SIZE.",
     store<&Options::memory_per_worker, parse_option_size>},
});

}  // namespace

Result<Role> parse_role(std::string_view text) {
  auto role = parse_name<Role>(text);
  if (!role || *role == Role::shared) return fail("{} is not a role; use build or verify", quote(text));
  return role;
}

Result<std::string> parse_label(std::string_view text) {
  constexpr std::size_t longest = 64;
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._:-";
  if (text.empty() || text.size() > longest || text.find_first_not_of(allowed) != std::string_view::npos) {
    return fail("{} must be 1 to {} letters, digits, '.', '_', ':' or '-'", quote(text), longest);
  }
  return std::string(text);
}

bool Options::has_resources() const {
  return config || headroom || std::any_of(all_roles.begin(), all_roles.end(), [this](Role each) {
           return roles[each].jobs || roles[each].cores || roles[each].memory;
         });
}

std::span<const OptionSpec> option_table() { return option_specs; }

Status apply_option(Options& options, std::string_view name, std::string_view value) {
  std::vector<std::string_view> known;
  for (const auto& spec : option_specs) {
    known.emplace_back(spec.name);
    if (name != spec.name) continue;
    options.any_given = true;
    const auto stored = spec.store(options, value);
    return stored ? stored : fail("--{}: {}", name, stored.error().message);
  }
  const auto meant = nearest(name, known);
  return fail("unknown option --{}{}", printable(name), meant ? format("; did you mean --{}?", *meant) : "");
}

}  // namespace seval

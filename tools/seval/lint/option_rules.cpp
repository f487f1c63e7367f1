// The values of sbatch options, and the options that sbatch refuses together.
#include <algorithm>
#include <array>
#include <map>

#include "core/text.hpp"
#include "seval/lint/script_rules.hpp"
#include "seval/readers/slurm_values.hpp"

namespace seval {
namespace {

bool is_listed(std::string_view words, std::string_view word) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

bool is_mail_type(std::string_view type) {
  return is_listed(
      "none all begin end fail requeue array_tasks invalid_depend stage_out time_limit time_limit_50 time_limit_80 "
      "time_limit_90",
      lowercase(type));
}

struct ValueSyntax {
  std::string_view options;
  bool (*accepts)(const std::string&);
  std::string_view fix;
};

constexpr auto value_syntaxes = std::to_array<ValueSyntax>({
    {"mem mem-per-cpu mem-per-gpu tmp",
     [](const std::string& text) { return static_cast<bool>(parse_slurm_size(text)); },
     "write a whole number with K, M, G or T, such as 1536M"},
    {"time time-min", [](const std::string& text) { return static_cast<bool>(parse_slurm_time(text)); },
     "write minutes, H:M:S or D-H:M:S"},
    {"cores-per-socket cpus-per-gpu cpus-per-task mincpus ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node "
     "ntasks-per-socket ntasks-per-tres sockets-per-node thread-spec threads-per-core",
     [](const std::string& text) { return slurm_count(text).has_value(); }, "write a whole number from 1 up"},
    {"nodes", [](const std::string& text) { return slurm_min_nodes(text).has_value(); }, "write N or MIN-MAX"},
    {"array", [](const std::string& text) { return slurm_last_array_index(text).has_value(); },
     "write indexes such as 0-15, 1,3,5 or 0-99:2%4"},
    {"signal", [](const std::string& text) { return slurm_warning_signal(text).has_value(); },
     "write [B:]SIGNAL[@SECONDS], such as B:USR1@90, with at most 65535 seconds"},
    {"distribution", [](const std::string& text) { return is_slurm_distribution(text); },
     "-m is --distribution, such as block or cyclic; memory is --mem"},
    {"mail-type", [](const std::string& text) { return std::ranges::any_of(split(text, ','), is_mail_type); },
     "write BEGIN, END, FAIL, ALL or NONE"},
    {"exclusive",
     [](const std::string& text) {
       return text.empty() || is_listed("allocation exclusive mcs oversubscribe topo user", lowercase(text));
     },
     "write --exclusive alone, or with user or mcs"},
    {"open-mode", [](const std::string& text) { return text.find_first_of("aAtT") == 0; }, "write append or truncate"},
    {"kill-on-invalid-dep", [](const std::string& text) { return is_listed("yes no", lowercase(text)); },
     "write yes or no"},
    {"wait-all-nodes", [](const std::string& text) { return slurm_count(text, 0).value_or(2) <= 1; }, "write 0 or 1"},
});

const ValueSyntax* syntax_of(std::string_view option) {
  static const auto index = [] {
    std::map<std::string_view, const ValueSyntax*> by_name;
    for (const ValueSyntax& syntax : value_syntaxes) {
      for (const std::string_view name : split(syntax.options, ' ')) by_name[name] = &syntax;
    }
    return by_name;
  }();
  const auto found = index.find(option);
  return found == index.end() ? nullptr : found->second;
}

bool wants_expansion(const SlurmOption& option) {
  const std::string& value = *option.value;
  if (option.name == "comment" || option.name == "extra") return false;
  const std::size_t dollar = value.find('$');
  const bool variable = dollar != std::string::npos && dollar + 1 < value.size();
  return variable || (value.starts_with("~/") && is_listed("chdir error input output", option.name));
}

void check_value(const SlurmOption& option, Findings& findings) {
  const std::string& value = *option.value;
  const ValueSyntax* syntax = syntax_of(option.name);
  if (wants_expansion(option)) {
    findings.add(Rule::directive_not_expanded, option.place,
                 format("sbatch does not expand {} in --{}", quote(value), option.name),
                 "write the value out, or pass it on the command line; file names can use %j, %u and %x");
  } else if (syntax != nullptr && !syntax->accepts(value)) {
    findings.add(Rule::bad_option_value, option.place, format("sbatch refuses {} for --{}", quote(value), option.name),
                 std::string(syntax->fix));
  } else if (option.name == "mail-type") {
    for (const std::string_view type : split(value, ',')) {
      if (type.empty() || is_mail_type(type)) continue;
      findings.add(Rule::directive_ignored, option.place, format("sbatch ignores the mail type {}", quote(type)),
                   std::string(syntax->fix));
      break;
    }
  } else if (option.name == "wrap") {
    findings.add(Rule::directive_ignored, option.place, "sbatch ignores --wrap in a script", "write the command below");
  }
}

struct Conflict {
  std::string_view one;
  std::string_view others;
  Releases refused;
};

constexpr auto option_conflicts = std::to_array<Conflict>({
    {"mem", "mem-per-cpu mem-per-gpu", {}},
    {"mem-per-cpu", "mem-per-gpu", {}},
    {"ntasks-per-gpu", "gpus-per-socket gpus-per-task ntasks-per-node tres-per-task", {}},
    {"core-spec", "thread-spec", {}},
    {"bb", "bbf", {}},
    {"cpus-per-task", "cpus-per-gpu", {}},
    {"exclusive", "oversubscribe", since(2302)},
});

void check_conflicts(const SlurmOptions& options, Findings& findings) {
  for (const Conflict& conflict : option_conflicts) {
    const SlurmOption* one = options.find(conflict.one);
    if (one == nullptr) continue;
    for (const std::string_view name : split(conflict.others, ' ')) {
      const SlurmOption* other = options.find(name);
      if (other == nullptr || !conflict.refused.overlaps(findings.target())) continue;
      const bool always = findings.target().within(conflict.refused);
      findings.add(always ? Rule::conflicting_options : Rule::removed_later, std::max(one, other)->place,
                   format("sbatch refuses --{} together with --{}{}", one->name, other->name,
                          always ? "" : format(" on Slurm {}", to_string(conflict.refused))),
                   "keep one of them");
    }
  }
}

}  // namespace

void check_job_options(const SlurmOptions& options, Findings& findings) {
  std::map<std::string_view, const SlurmOption*> earlier;
  for (const SlurmOption& option : options.all) {
    if (!option.value) continue;
    check_value(option, findings);
    const SlurmOption* before = std::exchange(earlier[option.name], &option);
    if (before != nullptr && before->value != option.value && option.name != "mail-type") {
      findings.add(Rule::option_overridden, option.place,
                   format("this replaces the --{} on line {}", option.name, before->place.line), "keep one of them");
    }
  }
  check_conflicts(options, findings);
}

}  // namespace seval

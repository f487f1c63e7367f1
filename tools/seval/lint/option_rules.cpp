// The values of sbatch options, and the options that sbatch refuses together.
#include <algorithm>
#include <array>
#include <map>

#include "core/text.hpp"
#include "seval/lint/script_rules.hpp"
#include "seval/readers/slurm_values.hpp"

namespace seval {
namespace {

// Whether each item of a comma-separated list is one of the words, up to any ':'.
bool are_listed(std::string_view words, std::string_view list) {
  return std::ranges::all_of(split(list, ','),
                             [&](std::string_view item) { return is_among(lowercase(take_until(item, ':')), words); });
}

bool is_mail_type(std::string_view type) {
  return is_among(
      lowercase(type),
      "none all begin end fail requeue array_tasks invalid_depend stage_out time_limit time_limit_50 time_limit_80 "
      "time_limit_90");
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
    {"time time-min delay-boot", [](const std::string& text) { return static_cast<bool>(parse_slurm_time(text)); },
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
       return text.empty() || is_among(lowercase(text), "allocation exclusive mcs oversubscribe topo user");
     },
     "write --exclusive alone, or with user or mcs"},
    {"core-spec", [](const std::string& text) { return slurm_count(text, 0).has_value(); }, "write a whole number"},
    {"dependency", [](const std::string& text) { return is_slurm_dependency(text); },
     "write singleton, or a kind and job ids, such as afterok:12:13"},
    {"begin deadline", [](const std::string& text) { return is_slurm_moment(text); },
     "write a moment such as 16:00, now+2hours or 2030-01-31T09:00"},
    {"hint",
     [](const std::string& text) { return are_listed("compute_bound memory_bound multithread nomultithread", text); },
     "write compute_bound, memory_bound, multithread or nomultithread"},
    {"gres-flags",
     [](const std::string& text) {
       return are_listed(
           "allow-task-sharing disable-binding enforce-binding multiple-tasks-per-sharing one-task-per-sharing", text);
     },
     "write a flag such as enforce-binding or disable-binding"},
    {"mem-bind",
     [](const std::string& text) {
       return are_listed("local map_mem mapmem mask_mem maskmem no none nosort p prefer q quiet rank sort v verbose",
                         text.substr(0, text.find_first_of(":=")));
     },
     "write none, local, rank, map_mem:LIST or mask_mem:LIST"},
    {"open-mode", [](const std::string& text) { return text.find_first_of("aAtT") == 0; }, "write append or truncate"},
    {"kill-on-invalid-dep", [](const std::string& text) { return is_among(lowercase(text), "yes no"); },
     "write yes or no"},
    {"wait-all-nodes", [](const std::string& text) { return slurm_count(text, 0).value_or(2) <= 1; }, "write 0 or 1"},
});

const ValueSyntax* syntax_of(std::string_view option) {
  const auto* found =
      std::ranges::find_if(value_syntaxes, [&](const auto& one) { return is_among(option, one.options); });
  return found == value_syntaxes.end() ? nullptr : found;
}

bool wants_expansion(const SlurmOption& option) {
  const std::string& value = *option.value;
  if (option.name == "comment" || option.name == "extra") return false;
  const std::size_t dollar = value.find('$');
  const bool variable = dollar != std::string::npos && dollar + 1 < value.size();
  return variable || (value.starts_with("~/") && is_among(option.name, "chdir error input output"));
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

struct Need {
  std::string_view option;
  std::string_view any_of;
  Releases refused;
};

constexpr std::string_view gpu_options = "gpus gres gpus-per-node gpus-per-socket gpus-per-task tres-per-task";

constexpr auto option_needs = std::to_array<Need>({
    {"mem-per-gpu", gpu_options, {}},
    {"cpus-per-gpu", gpu_options, since(2302)},
    {"gpus-per-task", "ntasks gpus ntasks-per-node nodes nodelist gres gpus-per-node", {}},
    {"gpus-per-socket", "sockets-per-node extra-node-info", {}},
});

// `refused` are the releases that refuse `what`.
void report_refusal(Releases refused, Rule rule, const Place& place, const std::string& what, std::string fix,
                    Findings& findings) {
  if (!refused.overlaps(findings.target())) return;
  const bool always = findings.target().within(refused);
  findings.add(always ? rule : Rule::removed_later, place,
               format("sbatch refuses {}{}", what, always ? "" : " on Slurm " + to_string(refused)), std::move(fix));
}

void check_option_pairs(const SlurmOptions& options, Findings& findings) {
  for (const Conflict& conflict : option_conflicts) {
    const SlurmOption* one = options.find(conflict.one);
    for (const std::string_view name : split(one != nullptr ? conflict.others : "", ' ')) {
      const SlurmOption* other = options.find(name);
      if (other == nullptr) continue;
      report_refusal(conflict.refused, Rule::conflicting_options, std::max(one, other)->place,
                     format("--{} together with --{}", one->name, name), "keep one of them", findings);
    }
  }
  for (const Need& need : option_needs) {
    const SlurmOption* option = options.find(need.option);
    if (option == nullptr || options.has_any(need.any_of)) continue;
    report_refusal(need.refused, Rule::incomplete_options, option->place,
                   format("--{} without an option such as --{}", option->name, leading_word(need.any_of)), "add one",
                   findings);
  }
  const Seconds time = slurm_time_limit(options.text("time"));
  if (time > 0 && slurm_time_limit(options.text("time-min")) > time) {
    report_refusal({}, Rule::conflicting_options, options.find("time-min")->place, "a --time-min above --time",
                   "lower it", findings);
  }
  const auto nodes = slurm_count(options.text("nodes"));
  const auto tasks_per_node = slurm_count(options.text("ntasks-per-node"));
  if (nodes && tasks_per_node && slurm_count(options.text("ntasks")) > *nodes * *tasks_per_node) {
    report_refusal({}, Rule::conflicting_options, options.find("ntasks")->place,
                   "more tasks than --nodes times --ntasks-per-node", "leave one of the three out", findings);
  }
  if (options.text("nodes") == "0" && !options.has_any("bb bbf")) {
    report_refusal({}, Rule::bad_option_value, options.find("nodes")->place, "a job of no nodes", "ask for one or more",
                   findings);
  }
  const auto threads = slurm_count(options.text("threads-per-core"));
  if (threads && slurm_count(options.text("ntasks-per-core")) > threads) {
    report_refusal(since(2302), Rule::conflicting_options, options.find("ntasks-per-core")->place,
                   "more tasks than threads per core", "lower it", findings);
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
  check_option_pairs(options, findings);
}

}  // namespace seval

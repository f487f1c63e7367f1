#include "core/environment.hpp"

#include <algorithm>

#include "core/environment_rules.hpp"
#include "core/fields.hpp"

namespace seval {
namespace {

constexpr std::string_view history_variable = "SEVAL_ENV";

// Holds the job whose end time was asked for, even if it has none. Only SLURM_* passes `srun --export=NONE`.
constexpr std::string_view end_time_asked = "SLURM_EVAL_END_TIME_OF";

// Keeps SEVAL_ENV short where a dropped value was a long list of hosts or masks.
constexpr std::size_t longest_dropped_value = 120;

const EnvironmentRule* find_environment_rule(std::string_view name) {
  for (const auto& rule : environment_rules()) {
    if (equal_ignoring_case(rule.name, name)) return &rule;
  }
  return nullptr;
}

bool is_chosen(std::string_view list, const EnvironmentRule& rule) {
  bool on = rule.on_by_default;
  while (!list.empty()) {
    const auto word = trim(take_until(list, ','));
    const bool removes = word.starts_with('-');
    if (equal_ignoring_case(word, "none")) on = false;
    if (equal_ignoring_case(word.substr(removes ? 1 : 0), rule.name)) on = !removes;
  }
  return on;
}

// Variables and their history, changed together.
class EnvironmentEdit {
 public:
  explicit EnvironmentEdit(Variables start) : variables(std::move(start)), history(read_history(variables)) {}

  RuleEditor editor(std::string_view rule) { return {variables, history.changes, rule}; }

  // Undoes the changes that last no longer than `lifetime`.
  void take_back(Lifetime lifetime) {
    std::erase_if(history.changes, [&](const Change& change) {
      const bool ends = find_environment_rule(change.rule)->lifetime <= lifetime;
      if (ends) variables.set(change.name, change.old);
      return ends;
    });
  }

  void apply(const Facts& facts, Lifetime longest) {
    for (const auto& rule : environment_rules()) {
      if (rule.lifetime > longest || !is_chosen(facts.situation.rules, rule)) continue;
      auto named = editor(rule.name);
      rule.apply(facts, named);
    }
    history.situation = facts.situation;
  }

  void forget_end_time_of_other_job(Count job) {
    const auto asked = variables.find(end_time_asked);
    if (!asked || to_integer<Count>(*asked) == job) return;
    variables.set("SLURM_JOB_END_TIME", std::nullopt);
    variables.set(end_time_asked, std::nullopt);
  }

  Patch finish() {
    // In the table's order, so that applying the rules twice changes nothing.
    std::stable_sort(history.changes.begin(), history.changes.end(), [](const Change& left, const Change& right) {
      return find_environment_rule(left.rule) < find_environment_rule(right.rule);
    });
    std::vector<std::string> lines;
    if (history.situation) lines.push_back(encode(*history.situation));
    for (auto& change : history.changes) {
      if (!change.value && change.old && change.old->size() > longest_dropped_value) {
        change.old->replace(longest_dropped_value, std::string::npos, "...");
      }
      lines.push_back(encode(change));
    }
    variables.set(history_variable, lines.empty() ? std::nullopt : std::optional(join(lines, " ")));
    return variables.patch();
  }

  Variables variables;
  History history;
};

}  // namespace

History read_history(const Variables& variables) {
  History history;
  for (auto rest = variables.text(history_variable); !rest.empty();) {
    const auto end = std::min(rest.find(" . "), rest.size());
    const auto entry = decode<std::variant<Change, Situation>>(rest.substr(0, end + 2));
    rest.remove_prefix(std::min(end + 3, rest.size()));
    if (!entry) continue;
    if (const auto* change = std::get_if<Change>(&*entry)) {
      const bool stands = find_environment_rule(change->rule) != nullptr && !change->name.empty() &&
                          change->name.find('=') == std::string::npos && variables.find(change->name) == change->value;
      if (stands) history.changes.push_back(*change);
    } else {
      history.situation = std::get<Situation>(*entry);
    }
  }
  return history;
}

Status check_rule_list(std::string_view list) {
  std::vector<std::string_view> known;
  for (const auto& rule : environment_rules()) known.push_back(rule.name);
  do {
    const auto word = trim(take_until(list, ','));
    const auto name = word.substr(word.starts_with('-') ? 1 : 0);
    if (equal_ignoring_case(word, "none") || find_environment_rule(name) != nullptr) continue;
    const auto meant = nearest(name, known);
    return fail("{} is not a rule{}; use none, or NAME or -NAME of: {}", quote(word),
                meant ? format(" (did you mean {}?)", *meant) : "", join(known, ", "));
  } while (!list.empty());
  return {};
}

std::string join_rule_lists(std::string_view first, std::string_view then) {
  return format("{}{}{}", first, first.empty() || then.empty() ? "" : ",", then);
}

bool rule_is_on(std::string_view list, std::string_view rule) { return is_chosen(list, *find_environment_rule(rule)); }

std::string_view rule_reason(std::string_view rule) { return find_environment_rule(rule)->reason; }

Patch patch_for_process(Variables variables, Facts facts) {
  EnvironmentEdit edit(std::move(variables));
  auto& own = facts.situation;
  edit.take_back(Lifetime::step);
  edit.forget_end_time_of_other_job(own.job);
  if (facts.asked_end_time) edit.variables.set(end_time_asked, std::to_string(own.job));

  const auto slurm = edit.editor({});
  own.cpus_per_task = slurm.number("SLURM_CPUS_PER_TASK");
  own.feeds_ranks =
      own.context != Context::task && (slurm.number("SLURM_NTASKS") > 1 || slurm.number("SLURM_JOB_NUM_NODES") > 1);
  if (own.context == Context::launcher) {
    own.cpus = 0;
    own.memory = 0;
  }
  edit.apply(facts, Lifetime::always);
  return edit.finish();
}

Patch patch_for_command(Variables variables, const Host& host, Count cores, Bytes memory) {
  EnvironmentEdit edit(std::move(variables));
  Facts facts{.situation = edit.history.situation.value_or(Situation{.cpus = host.allowed_cpus}), .host = host};
  if (cores > 0) {
    facts.situation.cpus = cores;
    facts.situation.feeds_ranks = false;
  }
  if (memory > 0) facts.situation.memory = memory;
  edit.take_back(Lifetime::command);
  edit.apply(facts, Lifetime::command);
  return edit.finish();
}

Patch patch_for_srun(Variables variables) {
  if (!variables.find("SLURM_JOB_ID")) return patch_to_leave_job(std::move(variables));
  EnvironmentEdit edit(std::move(variables));
  edit.take_back(Lifetime::process);
  if (const auto& own = edit.history.situation; own && rule_is_on(own->rules, "tres")) {
    auto tres = edit.editor("tres");
    follow_exported_cpus(own->cpus_per_task, tres);
  }
  return edit.finish();
}

Patch patch_to_leave_job(Variables variables) {
  EnvironmentEdit edit(std::move(variables));
  edit.take_back(Lifetime::job);
  edit.forget_end_time_of_other_job(0);
  edit.history = {};
  return edit.finish();
}

Patch patch_for_submission(Variables variables) {
  if (!variables.find("SLURM_JOB_ID")) return {};
  EnvironmentEdit edit(std::move(variables));
  auto nested = edit.editor("nested");
  drop_parent_job(nested);
  return edit.finish();
}

Patch patch_for_end_time(Variables variables, Count job, std::optional<Seconds> end_time) {
  EnvironmentEdit edit(std::move(variables));
  edit.forget_end_time_of_other_job(job);
  edit.variables.set(end_time_asked, std::to_string(job));
  auto named = edit.editor("end-time");
  find_environment_rule("end-time")->apply({.end_time = end_time}, named);
  return edit.finish();
}

bool lacks_end_time(const Variables& variables, std::string_view rules, Count job) {
  if (!rule_is_on(rules, "end-time")) return false;
  const auto asked = variables.find(end_time_asked);
  return asked ? to_integer<Count>(*asked) != job : !variables.find("SLURM_JOB_END_TIME");
}

std::optional<Count> count_listed_gpus(const Variables& variables) {
  for (const auto* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
    if (const auto list = variables.find(name)) return static_cast<Count>(split(*list, ',').size());
  }
  return std::nullopt;
}

}  // namespace seval

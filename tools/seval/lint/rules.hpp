// Every lint rule. `seval lint --explain` and docs/lint-rules.md are both made from this table.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace seval {

enum class Severity : std::uint8_t { note, warning, error };
constexpr auto names(Severity) { return std::to_array<std::string_view>({"note", "warning", "error"}); }

enum class Rule : std::uint8_t {
  unreadable_file,
  input_limit,
  include_loop,
  not_checked,
  unknown_rule,
  removed_later,
  conf_syntax,
  unknown_key,
  bad_value,
  missing_key,
  obsolete_key,
  repeated_key,
  ignored_setting,
  fatal_combination,
  bad_node_list,
  memory_not_enforced,
  memory_polled,
  memory_not_reserved,
  real_memory_missing,
  no_system_memory,
  swap_hides_limit,
  limit_above_request,
  limit_below_request,
  no_default_memory,
  weak_process_tracking,
  weak_accounting,
  short_kill_wait,
  plugstack_line_skipped,
  plugstack_literal,
  plugin_missing,
  plugin_twice,
  plugin_location,
  plugstack_wide_include,
  eval_setting,
  script_refused,
  directive_syntax,
  unknown_option,
  bad_option_value,
  conflicting_options,
  incomplete_options,
  late_directive,
  directive_ignored,
  directive_not_expanded,
  option_overridden,
  signal_never_arrives,
  steps_run_serially,
  steps_not_awaited,
  step_survives_failure,
  shm_counts_as_memory,
  eval_option,
  does_not_fit,
  yaml_syntax,
  yaml_key,
  yaml_value,
  role_without_memory,
  duplicate_test,
  unused_key,
};

struct RuleInfo {
  Rule rule;
  std::string_view id;
  Severity severity;
  std::string_view applies_to;
  std::string_view explanation;
};

std::span<const RuleInfo> all_rules();
const RuleInfo& info(Rule rule);
std::optional<Rule> find_rule(std::string_view id);

// The rule reference, as Markdown.
std::string rule_reference();

}  // namespace seval

#include "seval/lint/rules.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace seval {
namespace {

constexpr std::string_view for_any_file = "Any file";
constexpr std::string_view for_site_file = "slurm.conf and cgroup.conf";
constexpr std::string_view for_plugstack = "plugstack.conf";
constexpr std::string_view for_script = "Batch scripts";
constexpr std::string_view for_yaml_file = "Evaluator and suite files";

constexpr auto rule_table = std::to_array<RuleInfo>({
    {Rule::unreadable_file, "unreadable-file", Severity::error, for_any_file,
     "The file cannot be read, or it is not a kind of file that the linter knows."},
    {Rule::input_limit, "input-limit", Severity::error, for_any_file,
     "The input is past one of the linter's limits, which the finding names. The rest of that file is not checked."},
    {Rule::include_loop, "include-loop", Severity::error, for_any_file,
     "A file includes itself, directly or through others. Slurm has no check for this: it recurses until it crashes "
     "or runs out of descriptors."},
    {Rule::not_checked, "not-checked", Severity::note, for_any_file,
     "Something that the file refers to is not available here, such as an included file or another plugin's option. "
     "The checks that depend on it are left out."},
    {Rule::unknown_rule, "unknown-rule", Severity::warning, for_any_file,
     "A `seval: ignore=` comment names a rule that does not exist, so it hides nothing."},
    {Rule::removed_later, "removed-later", Severity::warning, for_any_file,
     "Some supported Slurm releases accept this and later ones refuse it. With `--slurm-version` it is either an "
     "error or no finding."},
    {Rule::conf_syntax, "conf-syntax", Severity::error, for_site_file,
     "A line is one `Key=Value`, `Include FILE`, or a `NodeName=` or `PartitionName=` followed by its own pairs. The "
     "daemons do not start on anything else. A `#` starts a comment even inside quotes, and `Include` takes no "
     "wildcard."},
    {Rule::unknown_key, "unknown-key", Severity::error, for_site_file,
     "The Slurm release does not know this key, or has removed it. Its daemons do not start."},
    {Rule::bad_value, "bad-value", Severity::error, for_site_file,
     "Slurm refuses this value. Memory is a plain number of megabytes in these files, with no unit."},
    {Rule::missing_key, "missing-key", Severity::error, for_site_file,
     "Slurm does not start without `ClusterName` and `SlurmctldHost`."},
    {Rule::obsolete_key, "obsolete-key", Severity::note, for_site_file,
     "Slurm logs that this key is obsolete, and ignores it."},
    {Rule::repeated_key, "repeated-key", Severity::note, for_site_file, "Only the last value of a key counts."},
    {Rule::ignored_setting, "ignored-setting", Severity::error, for_site_file,
     "Slurm starts, but drops this setting because of another one."},
    {Rule::fatal_combination, "fatal-combination", Severity::error, for_site_file,
     "Each setting is valid alone, but a Slurm daemon exits when it finds them together."},
    {Rule::bad_node_list, "bad-node-list", Severity::error, for_site_file,
     "A node or partition is defined twice, a partition names a node that is not defined, or a host list is "
     "malformed. slurmctld does not start."},
    {Rule::memory_not_enforced, "memory-not-enforced", Severity::error, for_site_file,
     "Nothing stops a job from using more memory than it asked for, so one job can take its node down. The kernel "
     "enforces a limit only with `task/cgroup` in `TaskPlugin` and `ConstrainRAMSpace=yes` (or "
     "`ConstrainSwapSpace=yes`) in cgroup.conf. Either one alone does nothing."},
    {Rule::memory_polled, "memory-polled", Severity::note, for_site_file,
     "`OverMemoryKill` samples memory at the accounting interval, 30 seconds by default. A job can exhaust the node "
     "between two samples."},
    {Rule::memory_not_reserved, "memory-not-reserved", Severity::error, for_site_file,
     "The scheduler counts memory only when `SelectTypeParameters` has a `_Memory` value. Without one, `--mem` only "
     "picks nodes of that size, and jobs that share a node can ask for more than it has."},
    {Rule::real_memory_missing, "real-memory-missing", Severity::error, for_site_file,
     "A node without `RealMemory` has 1 MB as far as Slurm knows. Jobs that ask for memory are refused, and cgroup "
     "limits are computed from that 1 MB."},
    {Rule::no_system_memory, "no-system-memory", Severity::warning, for_site_file,
     "Slurm hands all of `RealMemory`, less `MemSpecLimit`, to jobs. If that is all the RAM, jobs within their "
     "limits can starve slurmd and the kernel. Ignore this rule if `RealMemory` is already set below the hardware's "
     "size."},
    {Rule::swap_hides_limit, "swap-hides-limit", Severity::warning, for_site_file,
     "On a node with swap, a job at its RAM limit is swapped out instead of killed, and slows the whole node. "
     "`AllowedSwapSpace` counts only with `ConstrainSwapSpace=yes`. Nodes without swap are not affected."},
    {Rule::limit_above_request, "limit-above-request", Severity::warning, for_site_file,
     "`AllowedRAMSpace` above 100, or `AllowedSwapSpace` above 0, lets each job use more than the scheduler reserved "
     "for it."},
    {Rule::limit_below_request, "limit-below-request", Severity::note, for_site_file,
     "Jobs are stopped before they have used the memory that they asked for. `VSizeFactor` limits address space, of "
     "which GPU and JVM programs map far more than they use."},
    {Rule::no_default_memory, "no-default-memory", Severity::note, for_site_file,
     "Where memory is reserved and has no default, a job that names no size takes all the memory of its nodes."},
    {Rule::weak_process_tracking, "weak-process-tracking", Severity::note, for_site_file,
     "Only `proctrack/cgroup` finds every process of a job. With the others, a daemonised process outlives its job."},
    {Rule::weak_accounting, "weak-accounting", Severity::note, for_site_file,
     "With no `JobAcctGatherType`, sacct has no memory figures. `jobacct_gather/linux` samples, so it misses short "
     "peaks."},
    {Rule::short_kill_wait, "short-kill-wait", Severity::note, for_site_file,
     "`KillWait` is all the time that a job has between SIGTERM and SIGKILL. An `UnkillableStepTimeout` under five "
     "times `MessageTimeout` drains nodes that are only slow."},
    {Rule::plugstack_line_skipped, "plugstack-line-skipped", Severity::error, for_plugstack,
     "Slurm logs and skips a line that is not `required PATH`, `optional PATH` or `include PATTERN`. The keywords "
     "are lower case, and lines cannot be continued."},
    {Rule::plugstack_literal, "plugstack-literal", Severity::error, for_plugstack,
     "Slurm takes each word as it stands: quotes, variables and the carriage return of a DOS line end become part of "
     "the path or argument, and no `.so` is added."},
    {Rule::plugin_missing, "plugin-missing", Severity::error, for_plugstack,
     "A required plugin is not at its path, so sbatch, srun and every job fail. Only files under /etc are checked, "
     "since a copy may be meant for another host. `seval doctor` checks the release that `spank_eval.so` was built "
     "for."},
    {Rule::plugin_twice, "plugin-twice", Severity::error, for_plugstack,
     "A plugin that is listed twice runs each hook twice, on shared state."},
    {Rule::plugin_location, "plugin-location", Severity::warning, for_plugstack,
     "Plugins run as root, so whoever can write to this folder controls every node. If a required plugin goes "
     "missing, every job fails."},
    {Rule::plugstack_wide_include, "plugstack-wide-include", Severity::note, for_plugstack,
     "A pattern that ends in `*` also loads editor backups and the `.dpkg-old` or `.rpmsave` files of an upgrade."},
    {Rule::eval_setting, "eval-setting", Severity::error, for_plugstack,
     "The plugin does not accept this setting, and refuses every job that has an `--eval-*` option until it is "
     "corrected."},
    {Rule::script_refused, "script-refused", Severity::error, for_script,
     "sbatch refuses a script that is empty, does not start with `#!`, or holds a NUL byte or a DOS line end."},
    {Rule::directive_syntax, "directive-syntax", Severity::error, for_script,
     "sbatch splits `#SBATCH` lines into words and reads them as one command line. It refuses a stray word, an "
     "unmatched quote and a missing value. Spaces around `=` make stray words."},
    {Rule::unknown_option, "unknown-option", Severity::error, for_script,
     "sbatch does not have this option, or the abbreviation fits several. The options of well-known SPANK plugins, "
     "and any option at a `--site` that loads other plugins, get a note instead."},
    {Rule::bad_option_value, "bad-option-value", Severity::error, for_script,
     "sbatch or the controller refuses this value. Sizes are whole numbers with K, M, G or T. Times are `M`, `M:S`, "
     "`H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`."},
    {Rule::conflicting_options, "conflicting-options", Severity::error, for_script,
     "sbatch refuses these options together. In a heterogeneous job, `--mem` also holds for the later components."},
    {Rule::incomplete_options, "incomplete-options", Severity::error, for_script,
     "sbatch refuses this option without another one. Ignore the rule if the command line supplies that."},
    {Rule::late_directive, "late-directive", Severity::error, for_script,
     "sbatch stops reading directives at the first line that is neither blank nor a comment. It ignores later ones "
     "without a word. Directives in a here-document or a string belong to another script and are not reported."},
    {Rule::directive_ignored, "directive-ignored", Severity::error, for_script,
     "This looks like a directive, but sbatch ignores it without a word. A directive starts with `#SBATCH`, in "
     "capitals, in the first column, and cannot be continued with a backslash. To turn one off, write `##SBATCH`."},
    {Rule::directive_not_expanded, "directive-not-expanded", Severity::error, for_script,
     "No shell reads `#SBATCH` lines, so `$NAME`, `$(command)` and `~` stay as they are."},
    {Rule::option_overridden, "option-overridden", Severity::note, for_script,
     "An option is given twice with different values, and the last one counts."},
    {Rule::signal_never_arrives, "signal-never-arrives", Severity::warning, for_script,
     "`--signal` without `B:` goes to job steps only, not to the batch shell or the programs that it starts without "
     "srun. With `B:` it goes to the batch shell only, which dies of it unless it has a trap, and runs a trap only "
     "once its foreground command has ended."},
    {Rule::steps_run_serially, "steps-run-serially", Severity::warning, for_script,
     "A step takes all of the job's `--mem`, and all of its CPUs on the step's nodes, unless it asks for less. Steps "
     "that are started side by side then wait for each other."},
    {Rule::steps_not_awaited, "steps-not-awaited", Severity::warning, for_script,
     "The job ends when its script does, and Slurm kills the steps that still run in the background."},
    {Rule::step_survives_failure, "step-survives-failure", Severity::note, for_script,
     "When one task of a step dies, the others run on, and often wait for it until the time limit."},
    {Rule::shm_counts_as_memory, "shm-counts-as-memory", Severity::note, for_script,
     "Files in /dev/shm count against the job's memory limit until they are deleted."},
    {Rule::eval_option, "eval-option", Severity::error, for_script,
     "The plugin refuses these `--eval-*` options at submit time. The linter runs the plugin's own resolver, so the "
     "message is the same."},
    {Rule::does_not_fit, "does-not-fit", Severity::error, for_script,
     "No node or partition of the site can run this job. Slurm refuses it, or leaves it pending for ever. QOS and "
     "association limits are not in the site's files and are not checked."},
    {Rule::yaml_syntax, "yaml-syntax", Severity::error, for_yaml_file,
     "The file is not valid YAML, or it holds more than one document."},
    {Rule::yaml_key, "yaml-key", Severity::error, for_yaml_file,
     "A key is missing, misspelt, misplaced or repeated, so the value that was meant does not apply."},
    {Rule::yaml_value, "yaml-value", Severity::error, for_yaml_file,
     "A value has the wrong type or is out of range. Sizes need a unit, such as `32G`, because other tools read a "
     "bare number as bytes."},
    {Rule::role_without_memory, "role-without-memory", Severity::warning, for_yaml_file,
     "The role has no memory value, so nothing is reserved for it. Each of its jobs gets a share of whatever memory "
     "the Slurm job happens to have, and no limit at all outside Slurm."},
    {Rule::duplicate_test, "duplicate-test", Severity::error, for_yaml_file,
     "Two tests have the same name, so their jobs, output files and results cannot be told apart."},
    {Rule::unused_key, "unused-key", Severity::note, for_yaml_file,
     "The key means something to another tool, such as a cloud runner, and nothing on Slurm. `autosuspend_mins` is "
     "idle time, not a time limit."},
});

static_assert(std::ranges::is_sorted(rule_table, {}, &RuleInfo::rule) &&
                  static_cast<std::size_t>(rule_table.back().rule) + 1 == rule_table.size(),
              "one row for each rule, in the order of the enumeration");

}  // namespace

std::span<const RuleInfo> all_rules() { return rule_table; }

const RuleInfo& info(Rule rule) { return rule_table.at(static_cast<std::size_t>(rule)); }

std::optional<Rule> find_rule(std::string_view id) {
  for (const RuleInfo& entry : rule_table) {
    if (entry.id == id) return entry.rule;
  }
  return std::nullopt;
}

std::string rule_reference() {
  std::string page =
      "# Lint rules\n\n"
      "Made by `seval lint --list-rules > docs/lint-rules.md`. [lint.md](lint.md) describes the command.\n";
  std::string_view heading;
  for (const RuleInfo& entry : rule_table) {
    if (entry.applies_to != heading) {
      heading = entry.applies_to;
      page += format("\n## {}\n\n| Rule | Severity | Meaning |\n|---|---|---|\n", heading);
    }
    page += format("| `{}` | {} | {} |\n", entry.id, name_of(entry.severity), entry.explanation);
  }
  return page;
}

}  // namespace seval

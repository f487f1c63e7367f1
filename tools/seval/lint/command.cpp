// seval lint: the command line.
#include "core/text.hpp"
#include "node/system.hpp"
#include "seval/arguments.hpp"
#include "seval/lint/ignores.hpp"
#include "seval/lint/lint.hpp"

namespace seval {
namespace {

Result<Rule> parse_rule(std::string_view id) {
  if (const auto rule = find_rule(id)) return *rule;
  return fail("there is no rule {}; {}", quote(id), suggest_rule(id));
}

std::string tally(std::span<const Finding> findings) {
  std::vector<std::string> parts;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    const std::size_t count = count_findings(findings, severity);
    if (count > 0) parts.push_back(format("{} {}{}", count, name_of(severity), count == 1 ? "" : "s"));
  }
  return join(parts, ", ");
}

}  // namespace

Status add_ignored(std::vector<Rule>& ignored, std::string_view ids) {
  for (const std::string_view id : split(ids, ',')) {
    if (auto added = assign(ignored.emplace_back(), parse_rule(id)); !added) return added;
  }
  return {};
}

int run_lint(Words words) {
  LintOptions options;
  std::vector<std::string> paths;
  std::optional<std::string> site;
  std::optional<Rule> explained;
  LintFormat style = LintFormat::text;
  bool strict = false;
  bool list_rules = false;
  Arguments arguments("lint", "Check site files, batch scripts, evaluator and suite files, without running them.");
  arguments.positional("PATH", paths, 0, -1, "Files, or folders; a folder with a slurm.conf is one site");
  arguments.option("--site", "DIR", site, "Check that jobs fit this site's nodes and partitions");
  arguments.option(
      "--slurm-version", "RELEASE", [&](auto text) { return assign(options.releases, parse_release(text)); },
      format("Such as 24.11 (default: any from {})", to_string(Releases{})));
  arguments.option(
      "--format", "text|json|github", [&](auto text) { return assign(style, parse_name<LintFormat>(text)); },
      "How to print findings");
  arguments.flag("--strict", strict, "Exit 1 on warnings too");
  arguments.option(
      "--ignore", "RULE,...", [&](auto ids) { return add_ignored(options.ignored, ids); },
      "Leave out these rules, as '# seval: ignore=RULE' does for one line");
  arguments.flag("--skip-unknown", options.skip_unknown, "Pass over named files that are not Slurm's or ours");
  arguments.option(
      "--explain", "RULE", [&](auto id) { return assign(explained, parse_rule(id)); }, "Describe a rule");
  arguments.flag("--list-rules", list_rules, "Describe every rule, as Markdown");
  if (const auto code = arguments.parse(words)) return *code;

  if (explained || list_rules) {
    const RuleInfo& rule = info(explained.value_or(Rule{}));
    print(list_rules ? rule_reference() : format("{} ({})\n{}\n", rule.id, name_of(rule.severity), rule.explanation));
    return 0;
  }
  if (paths.empty()) {
    say("name a file or a folder (see 'seval lint --help')");
    return usage_error;
  }
  options.site = site.value_or("");
  const std::vector<Finding> findings = lint_paths(paths, options);
  print(format_findings(findings, style));
  if (style == LintFormat::text && !findings.empty()) print(tally(findings) + "\n");
  return count_findings(findings, Severity::error) > 0 || (strict && count_findings(findings, Severity::warning) > 0)
             ? 1
             : 0;
}

}  // namespace seval

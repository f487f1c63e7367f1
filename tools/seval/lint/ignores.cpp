#include "seval/lint/ignores.hpp"

#include "core/text.hpp"

namespace seval {

void Ignores::read(const SourcePtr& source, Findings& findings) {
  constexpr std::string_view marker = "# seval: ignore";
  if (!mentions(source->text(), marker)) return;
  for (std::size_t number = 1; number <= source->line_count(); ++number) {
    const std::string_view line = source->line(number);
    const std::size_t at = line.find(marker);
    if (at == std::string_view::npos) continue;
    std::string_view rest = line.substr(at + marker.size());
    const bool whole_file = rest.starts_with("-file=");
    if (!whole_file && !rest.starts_with('=')) continue;
    rest.remove_prefix(rest.find('=') + 1);
    const std::size_t target = whole_file ? 0 : trim(line.substr(0, at)).empty() ? number + 1 : number;
    for (const std::string_view id : split(leading_word(rest), ',')) {
      if (const std::optional<Rule> rule = find_rule(id)) {
        hidden_[source].emplace(target, *rule);
      } else if (!findings.full(source)) {
        findings.add(Rule::unknown_rule, {source, number, at + 1}, format("there is no rule {}", quote(id)),
                     suggest_rule(id));
      }
    }
  }
}

bool Ignores::hides(const Finding& finding) const {
  const auto file = hidden_.find(finding.place.source);
  return file != hidden_.end() &&
         (file->second.contains({0, finding.rule}) || file->second.contains({finding.place.line, finding.rule}));
}

std::string suggest_rule(std::string_view id) {
  std::vector<std::string_view> ids;
  for (const RuleInfo& rule : all_rules()) ids.push_back(rule.id);
  return suggest(id, ids, "`seval lint --list-rules` lists them");
}

}  // namespace seval

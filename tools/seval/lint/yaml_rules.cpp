#include "seval/lint/yaml_rules.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "seval/lint/job_rules.hpp"
#include "seval/lint/script_rules.hpp"
#include "seval/readers/slurm_values.hpp"
#include "seval/readers/suite.hpp"

namespace seval {
namespace {

void check_roles(const Evaluator& evaluator, Findings& findings) {
  const auto& [shared, build, verify] = evaluator.config.roles;
  if (!evaluator.valid || shared.memory || (build.memory && verify.memory)) return;
  const bool both = !build.memory && !verify.memory;
  const std::string_view role = build.memory ? "verify" : "build";
  findings.add(Rule::role_without_memory, evaluator.place,
               format("{} jobs have no memory limit of their own", both ? "build and verify" : role),
               both ? "add memory_per_job" : format("add {}_memory_per_job or memory_per_job", role));
}

void check_test(const SuiteTest& test, const Site* site, Findings& findings) {
  SlurmOptions options = read_slurm_options(test.slurm, Program::sbatch, has_other_plugins(site), findings);
  check_job_options(options, findings);
  if (const SlurmOption* time = options.find("time"); time == nullptr) {
    options.all.push_back({"time", std::to_string(test.job_minutes()), test.timeout_place});
  } else if (const Seconds limit = slurm_time_limit(*time->value); limit > 0 && std::cmp_less(limit, test.timeout)) {
    findings.add(Rule::yaml_value, time->place,
                 format("Slurm ends the job after {}, before the script's timeout of {} seconds",
                        format_duration(limit), test.timeout),
                 "remove time, so that it follows from run.timeout");
  }
  const bool has_memory = std::ranges::any_of(
      options.all, [](const SlurmOption& option) { return option.name == "mem" || mentions(option.name, "mem-per-"); });
  if (test.evaluator && !has_memory) check_roles(*test.evaluator, findings);
  check_job(options, test.evaluator ? &*test.evaluator : nullptr, site, findings);
}

// A size outside the evaluator: block, for the evaluator's own tools. Null means no limit to them.
void check_other_size(const YamlNode& map, std::string_view key, Findings& findings) {
  const YamlEntry* size = map.find(key);
  if (size != nullptr && size->value->kind != YamlNode::Kind::null) read_yaml_size(*size, findings);
  report_repeated_keys(map, findings, key);
}

// The evaluator: block under a misspelt name, or one of its keys with its indentation lost.
bool report_stray_block(const YamlEntry& entry, const YamlEntry* block, Findings& findings) {
  constexpr std::array<std::string_view, 1> right{"evaluator"};
  if (entry.key.ends_with("_per_job") && is_evaluator_key(entry.key) && entry.value->kind == YamlNode::Kind::scalar) {
    findings.add(Rule::yaml_key, entry.place,
                 format("{} is outside the evaluator: block, so it is not read", entry.key),
                 "indent it under evaluator:");
    return true;
  }
  if (block != nullptr || !nearest(entry.key, right) ||
      std::ranges::none_of(entry.value->entries, is_evaluator_key, &YamlEntry::key)) {
    return false;
  }
  findings.add(Rule::yaml_key, entry.place, format("the block {} is not read", quote(entry.key)),
               "did you mean 'evaluator'?");
  return true;
}

void check_evaluator_file(const YamlNode& document, const Site* site, Findings& findings) {
  const YamlEntry* block = document.find("evaluator");
  const YamlEntry* resources = document.find("resources");
  const YamlEntry* services = document.find("crs_compose");
  bool has_stray_block = false;
  for (const YamlEntry& entry : document.entries) has_stray_block |= report_stray_block(entry, block, findings);
  if (resources != nullptr) check_other_size(*resources->value, "memory_per_trial", findings);
  if (services != nullptr) {
    for (const YamlEntry& service : services->value->entries) check_other_size(*service.value, "mem_limit", findings);
  }
  if (block != nullptr) {
    report_repeated_keys(document, findings, "evaluator");
    const Evaluator evaluator = read_evaluator(*block, findings);
    if (!has_stray_block) check_roles(evaluator, findings);
    check_job({}, &evaluator, site, findings);
  } else if (!has_stray_block) {
    findings.add(Rule::not_checked, {document.place.source},
                 "the file has no evaluator: block, and is no list of tests",
                 "add an evaluator: block if it is meant for --eval-config");
  }
}

}  // namespace

void check_yaml(const SourcePtr& source, const Site* site, Findings& findings) {
  const YamlPtr document = parse_yaml(source, findings);
  if (!document) return;
  // One test with its leading dash forgotten is a suite too, and read_suite says what is wrong with it.
  const YamlEntry* run = document->find("run");
  const bool is_one_test = run != nullptr && run->value->find("script") != nullptr && document->find("name") != nullptr;
  if (document->kind != YamlNode::Kind::list && !is_one_test) return check_evaluator_file(*document, site, findings);
  for (const SuiteTest& test : read_suite(*document, findings)) {
    if (!findings.full(source)) check_test(test, site, findings);
  }
}

bool may_be_our_yaml(const Source& source) {
  const std::string& text = source.text();
  if (mentions_any(text, "_per_job memory_per_trial crs_compose:")) return true;
  bool is_list = false;
  for (std::size_t number = 1; number <= source.line_count(); ++number) {
    const std::string_view line = without_byte_order_mark(source.line(number));
    if (line.starts_with("evaluator:")) return mentions(text, "jobs:");
    is_list = is_list || line.starts_with("- ");
  }
  return is_list && mentions(text, " run:") && mentions_any(text, "script: timeout:") &&
         !mentions_any(text, "\njobs: \nsteps:");
}

}  // namespace seval

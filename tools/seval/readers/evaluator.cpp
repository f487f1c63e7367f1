#include "seval/readers/evaluator.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace seval {
namespace {

constexpr auto evaluator_keys = std::to_array<std::string_view>(
    {"jobs", "cores_per_job", "memory_per_job", "build_jobs", "build_cores_per_job", "build_memory_per_job",
     "verify_jobs", "verify_cores_per_job", "verify_memory_per_job", "idle_timeout", "cpu_tag"});

Result<Seconds> parse_idle_timeout(std::string_view text) {
  const auto seconds = to_integer<Seconds>(trim(text));
  if (seconds && *seconds >= 0 && *seconds <= longest_time) return *seconds;
  return fail("{} is not a whole number of seconds from 0 to {}", quote(text), longest_time);
}

template <class T>
std::optional<T> read_scalar(const YamlEntry& entry, Result<T> (*parse)(std::string_view), std::string_view expected,
                             Findings& findings) {
  if (!expect_kind(entry, YamlNode::Kind::scalar, expected, findings)) return std::nullopt;
  auto value = parse(entry.value->text);
  if (value) return std::move(*value);
  findings.add(Rule::yaml_value, entry.place, format("{}: {}", entry.key, value.error().message),
               format("make it {}", expected));
  return std::nullopt;
}

// False after a finding.
bool read_evaluator_key(const YamlEntry& entry, Config& config, Findings& findings) {
  const std::string_view key = entry.key;
  if (!is_evaluator_key(key)) {
    findings.add(Rule::yaml_key, entry.place, format("unknown key {} in the evaluator block", quote(key)),
                 suggest(key, evaluator_keys,
                         "the keys are jobs, cores_per_job and memory_per_job, each also with build_ or verify_, "
                         "and idle_timeout and cpu_tag"));
    return false;
  }
  const auto store = [](auto& target, auto value) { return (target = std::move(value)).has_value(); };
  RoleValues& role = config.roles[parse_role(key.substr(0, key.find('_'))).value_or(Role::shared)];
  if (key.ends_with("memory_per_job")) return store(role.memory, read_yaml_size(entry, findings));
  // Null is how generated files say "not set". An empty size is refused, since it would drop a limit.
  if (entry.value->kind == YamlNode::Kind::null) return true;
  if (key == "cpu_tag") return store(config.cpu_tag, read_scalar(entry, parse_label, "a name such as zen3", findings));
  if (key == "idle_timeout") {
    return store(config.idle_timeout, read_scalar(entry, parse_idle_timeout, "seconds, such as 600", findings));
  }
  return store(key.ends_with("jobs") ? role.jobs : role.cores,
               read_scalar(entry, parse_count, "a count such as 4", findings));
}

}  // namespace

bool is_evaluator_key(std::string_view key) { return std::ranges::count(evaluator_keys, key) > 0; }

std::optional<Bytes> read_yaml_size(const YamlEntry& entry, Findings& findings) {
  const auto parse = [](std::string_view text) { return parse_size(text, BareNumber::refused); };
  return read_scalar<Bytes>(entry, parse, "a size such as 32G", findings);
}

Evaluator read_evaluator(const YamlEntry& block, Findings& findings) {
  Evaluator evaluator{.place = block.place};
  if (block.value->kind == YamlNode::Kind::null) return evaluator;
  report_repeated_keys(*block.value, findings);
  evaluator.valid = expect_kind(block, YamlNode::Kind::map, "a map with keys such as memory_per_job", findings) &&
                    block.value->repeated.empty();
  for (const YamlEntry& entry : block.value->entries) {
    if (findings.full(entry.place.source) || !read_evaluator_key(entry, evaluator.config, findings)) {
      evaluator.valid = false;
    }
  }
  return evaluator;
}

Result<Config> load_config(const std::string& path) {
  constexpr std::size_t most_shown = 10;
  Findings findings;
  const SourcePtr source = findings.read(path);
  if (!source) return fail("{}: {}", printable(path), findings.list().front().message);
  Config config;
  if (const YamlPtr document = parse_yaml(source, findings)) {
    const YamlEntry* block = document->find("evaluator");
    if (block == nullptr) return fail("{}: the file has no evaluator: block at its top level", printable(path));
    report_repeated_keys(*document, findings, "evaluator");
    config = read_evaluator(*block, findings).config;
  }
  std::vector<std::string> faults;
  for (const Finding& finding : findings.list()) {
    if (faults.size() < most_shown) faults.push_back(printable(to_string(finding)));
  }
  if (faults.empty()) return config;
  return Error{join(faults, "\n")};
}

}  // namespace seval

#include "seval/readers/suite.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/text.hpp"

namespace seval {
namespace {

enum class Holds : std::uint8_t { text, number, boolean, map, anything };

struct SuiteKey {
  std::string_view name;
  Holds holds;
  bool used = false;
};

constexpr auto test_keys = std::to_array<SuiteKey>({
    {"name", Holds::text, true},
    {"working_dir", Holds::text, true},
    {"driver_setup", Holds::text, true},
    {"run", Holds::map, true},
    {"evaluator", Holds::anything, true},
    {"slurm", Holds::map, true},
    {"alert", Holds::anything},
    {"cluster", Holds::map},
    {"env", Holds::anything},
    {"frequency", Holds::anything},
    {"group", Holds::anything},
    {"legacy", Holds::anything},
    {"owner", Holds::anything},
    {"python", Holds::anything},
    {"repeated_run", Holds::number},
    {"smoke_test", Holds::map},
    {"stable", Holds::boolean},
    {"team", Holds::anything},
    {"variations", Holds::anything},
});

constexpr auto run_keys = std::to_array<SuiteKey>({
    {"script", Holds::text, true},
    {"timeout", Holds::number, true},
    {"teardown", Holds::text, true},
    {"artifact_path", Holds::text},
    {"autosuspend_mins", Holds::number},
    {"file_manager", Holds::text},
    {"long_running", Holds::boolean},
    {"num_retries", Holds::number},
    {"prepare", Holds::text},
    {"prepare_timeout", Holds::number},
    {"type", Holds::text},
    {"use_connect", Holds::boolean},
    {"wait_for_nodes", Holds::map},
});

constexpr std::uint64_t max_timeout = std::uint64_t{365} * 24 * 3600;

std::optional<bool> yaml_boolean(const YamlNode& node) {
  const std::string word = node.plain ? lowercase(node.text) : "";
  if (is_among(word, "true yes on")) return true;
  if (is_among(word, "false no off")) return false;
  return std::nullopt;
}

class SuiteReader {
 public:
  explicit SuiteReader(Findings& findings) : findings_(&findings) {}

  std::vector<SuiteTest> read(const YamlNode& document) {
    std::vector<SuiteTest> tests;
    if (document.items.empty()) {
      findings_->add(Rule::yaml_value, document.place, "a suite is a list of one or more tests",
                     "start each test with '- name: NAME'");
    }
    for (const YamlPtr& item : document.items) {
      if (findings_->full(document.place.source)) break;
      if (expect_kind({"test", item->place, item}, YamlNode::Kind::map, "a map with name and run", *findings_)) {
        tests.push_back(read_test(*item));
      }
    }
    if (!unused_.empty()) {
      findings_->add(Rule::unused_key, first_unused_,
                     format("these keys are not used on Slurm: {}", join(unused_, ", ")),
                     "ask for resources in a slurm: or evaluator: block");
    }
    return tests;
  }

 private:
  SuiteTest read_test(const YamlNode& map) {
    SuiteTest test;
    test.place = test.timeout_place = map.place;
    check_keys(map, test_keys);
    test.name = required_text(map, "name", map.place);
    test.working_dir = text(map, "working_dir");
    test.driver_setup = text(map, "driver_setup");
    if (!test.name.empty()) check_name(test.name, map);
    if (const YamlEntry* run = map.find("run"); run == nullptr) {
      report_missing("run", map.place);
    } else if (run->value->kind == YamlNode::Kind::map) {
      read_run(*run, test);
    }
    if (const YamlEntry* cluster = map.find("cluster")) {
      if (const YamlEntry* idle = cluster->value->find("autosuspend_mins")) check_type(*idle, Holds::number);
    }
    if (const YamlEntry* slurm = map.find("slurm")) test.slurm = read_slurm(*slurm->value);
    if (const YamlEntry* evaluator = map.find("evaluator")) test.evaluator = read_evaluator(*evaluator, *findings_);
    return test;
  }

  void check_name(const std::string& name, const YamlNode& map) {
    const Place& place = map.find("name")->place;
    const auto [earlier, is_new] = lines_.emplace(name, place.line);
    if (is_new) return;
    findings_->add(Rule::duplicate_test, place.line == earlier->second ? map.place : place,
                   format("the test on line {} is also named {}", earlier->second, quote(name)), "rename one of them");
  }

  void read_run(const YamlEntry& run, SuiteTest& test) {
    check_keys(*run.value, run_keys);
    test.script = required_text(*run.value, "script", run.place);
    test.teardown = text(*run.value, "teardown");
    const YamlEntry* timeout = run.value->find("timeout");
    if (timeout == nullptr || !is_whole_number(*timeout->value)) return;
    test.timeout_place = timeout->place;
    const std::uint64_t seconds = to_integer<std::uint64_t>(timeout->value->text).value_or(0);
    if (seconds >= 1 && seconds <= max_timeout) {
      test.timeout = seconds;
    } else {
      findings_->add(Rule::yaml_value, timeout->place,
                     format("the timeout {} is out of range", quote(timeout->value->text)),
                     format("write from 1 to {} seconds", max_timeout));
    }
  }

  std::vector<PlacedWord> read_slurm(const YamlNode& block) {
    report_repeated_keys(block, *findings_);
    std::vector<PlacedWord> words;
    for (const YamlEntry& entry : block.entries) {
      if (!check_type(entry, Holds::text)) continue;
      std::string name = entry.key;
      std::ranges::replace(name, '_', '-');
      const std::optional<bool> on = yaml_boolean(*entry.value);
      // For an option that needs a value, yes and no are values.
      if (!on || (sbatch_needs_value(name) && !is_among(lowercase(entry.value->text), "true false"))) {
        words.push_back({format("--{}={}", name, entry.value->text), entry.place});
      } else if (*on || name == "requeue") {  // most sites requeue unless told not to
        words.push_back({format("--{}{}", *on ? "" : "no-", name), entry.place});
      }
    }
    return words;
  }

  void check_keys(const YamlNode& map, std::span<const SuiteKey> keys) {
    report_repeated_keys(map, *findings_);
    for (const YamlEntry& entry : map.entries) {
      const auto key = std::ranges::find(keys, entry.key, &SuiteKey::name);
      if (key == keys.end()) {
        report_unknown(entry, keys);
        continue;
      }
      const bool left_empty = entry.value->kind == YamlNode::Kind::null && entry.key != "run" && entry.key != "timeout";
      if (!left_empty) check_type(entry, key->holds);
      if (key->used) continue;
      if (unused_.empty()) first_unused_ = entry.place;
      unused_.insert(key->name);
    }
  }

  void report_unknown(const YamlEntry& entry, std::span<const SuiteKey> keys) {
    if (findings_->full(entry.place.source)) return;
    std::vector<std::string_view> names;
    for (const SuiteKey& key : keys) names.push_back(key.name);
    std::string fix = suggest(entry.key, names, "remove it");
    if (std::ranges::count(run_keys, entry.key, &SuiteKey::name) > 0) fix = "move it under run:";
    if (std::ranges::count(test_keys, entry.key, &SuiteKey::name) > 0) fix = "move it out of run:";
    findings_->add(Rule::yaml_key, entry.place, format("unknown key {}", quote(entry.key)), fix);
  }

  static bool is_whole_number(const YamlNode& node) {
    return node.plain &&
           to_integer<std::uint64_t>(std::string_view(node.text).substr(node.text.starts_with('-') ? 1 : 0));
  }

  bool check_type(const YamlEntry& entry, Holds holds) {
    if (holds == Holds::anything) return true;
    if (holds == Holds::map) return expect_kind(entry, YamlNode::Kind::map, "a map", *findings_);
    const std::string_view expected = holds == Holds::text      ? "text"
                                      : holds == Holds::boolean ? "true or false"
                                                                : "a whole number, with no unit or quotes";
    if (!expect_kind(entry, YamlNode::Kind::scalar, expected, *findings_)) return false;
    const YamlNode& value = *entry.value;
    if (holds == Holds::text      ? !mentions(value.text, '\0')
        : holds == Holds::boolean ? yaml_boolean(value).has_value()
                                  : is_whole_number(value)) {
      return true;
    }
    findings_->add(Rule::yaml_value, entry.place, format("{} cannot be {}", quote(entry.key), quote(value.text)),
                   format("make it {}", expected));
    return false;
  }

  static std::string text(const YamlNode& map, std::string_view key) {
    const YamlEntry* entry = map.find(key);
    return entry != nullptr ? entry->value->text : "";
  }

  std::string required_text(const YamlNode& map, std::string_view key, const Place& place) {
    const YamlEntry* entry = map.find(key);
    if (entry == nullptr) {
      report_missing(key, place);
    } else if (trim(entry->value->text).empty() && entry->value->kind <= YamlNode::Kind::scalar) {
      findings_->add(Rule::yaml_value, entry->place, format("{} is empty", quote(key)), "give it a value");
    }
    return text(map, key);
  }

  void report_missing(std::string_view key, const Place& place) {
    findings_->add(Rule::yaml_key, place, format("this test has no {}", key), "every test needs name and run.script");
  }

  Findings* findings_;
  std::map<std::string, std::size_t> lines_;  // of each name
  std::set<std::string_view> unused_;
  Place first_unused_;
};

}  // namespace

std::vector<SuiteTest> read_suite(const YamlNode& document, Findings& findings) {
  return SuiteReader(findings).read(document);
}

}  // namespace seval

// The `evaluator:` block of a YAML file.
#pragma once

#include <string>

#include "core/options.hpp"
#include "seval/readers/yaml.hpp"

namespace seval {

struct Evaluator {
  Config config{};
  Place place{};
  bool valid = true;  // if not, `config` lacks the values that were reported
};

Evaluator read_evaluator(const YamlEntry& block, Findings& findings);

bool is_evaluator_key(std::string_view key);

// A size with its unit, or nothing and a finding.
std::optional<Bytes> read_yaml_size(const YamlEntry& entry, Findings& findings);

// What --eval-config=FILE means. The error has a line for each fault.
Result<Config> load_config(const std::string& path);

}  // namespace seval

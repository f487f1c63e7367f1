// YAML as a tree with places, aliases and merge keys resolved, and bounded size and depth.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "seval/readers/findings.hpp"

namespace seval {

struct YamlNode;
using YamlPtr = std::shared_ptr<const YamlNode>;

struct YamlEntry {
  std::string key;
  Place place;
  YamlPtr value;
};

struct YamlNode {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  Place place;
  std::string text;
  bool plain = true;  // a scalar with no quotes or tag, which may be a number or a boolean
  std::vector<YamlPtr> items;
  std::vector<YamlEntry> entries;   // each key once: the map's own, then the merged ones
  std::vector<YamlEntry> repeated;  // later uses of a key, which matter only in the blocks that we read

  const YamlEntry* find(std::string_view key) const;
};

// The file's one document, or nothing and a finding.
YamlPtr parse_yaml(const SourcePtr& source, Findings& findings);

// Whether the entry's value is of this kind. If not, reports that it must be `expected`.
bool expect_kind(const YamlEntry& entry, YamlNode::Kind kind, std::string_view expected, Findings& findings);

// Reports the map's repeated keys, or only those named `only`.
void report_repeated_keys(const YamlNode& map, Findings& findings, std::string_view only = {});

}  // namespace seval

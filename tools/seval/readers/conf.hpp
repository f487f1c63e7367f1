// slurm.conf and cgroup.conf, read as Slurm reads them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "seval/readers/conf_keys.hpp"
#include "seval/readers/findings.hpp"

namespace seval {

struct ConfSetting {
  std::string_view key;  // in Slurm's own spelling
  std::string value;
  Place place;
};

// Each key's last value. Keys are looked up in Slurm's own spelling.
struct ConfSettings {
  std::vector<ConfSetting> all;

  const ConfSetting* find(std::string_view key) const;
  bool has(std::string_view key) const { return find(key) != nullptr; }
  std::string_view text(std::string_view key) const;
  bool is_on(std::string_view key) const;
  // UNLIMITED is infinity.
  std::optional<double> number(std::string_view key) const;
  // Whether the comma-separated value has this item, in any letter case.
  bool has_item(std::string_view key, std::string_view item) const;
};

// A line such as "NodeName=n[1-4] CPUs=8", with the values of earlier DEFAULT lines filled in.
struct ConfRecord {
  Section section;
  ConfSetting name;
  ConfSettings settings;
  bool damaged = false;  // part of the line was refused, so a key that seems to be missing may not be
};

struct Conf {
  std::vector<SourcePtr> sources;  // the file, then those that it includes
  ConfSettings settings;
  std::vector<ConfRecord> records;
  bool complete = true;  // every included file was read

  // Where the first of these space-separated keys is set, or else the top of the file.
  Place place_of(std::string_view keys) const;
};

// `section` is Section::slurm or Section::cgroup. Reports what Slurm's parser would refuse.
Conf read_conf(const SourcePtr& source, Section section, Findings& findings);

}  // namespace seval

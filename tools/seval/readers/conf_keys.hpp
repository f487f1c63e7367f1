// The keys of slurm.conf and cgroup.conf in each Slurm release.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "seval/readers/release.hpp"

namespace seval {

// A file, or a line such as NodeName=..., that has keys of its own.
enum class Section : std::uint8_t { slurm, cgroup, node, partition, node_set, down_nodes, front_end, power_action };

// A list is text that may be given many times.
enum class KeyType : std::uint8_t { text, list, boolean, uint16, uint32, uint64, real };

struct ConfKey {
  std::string_view name;
  KeyType type;
  Releases accepted;
  int obsolete_from;  // the first release that accepts the key and ignores it
};

// Keys ignore letter case.
const ConfKey* find_conf_key(Section section, std::string_view name);
std::vector<std::string_view> conf_key_names(Section section, Releases releases);

// The section that this key of slurm.conf opens for the rest of its line.
std::optional<Section> section_opened_by(std::string_view name);

// What to do about a key that no supported release accepts any more. Empty for other words.
std::string_view advice_for_removed_key(std::string_view name);

}  // namespace seval

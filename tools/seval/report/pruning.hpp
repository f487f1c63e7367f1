// Deletes old records.
#pragma once

#include <string>
#include <vector>

#include "core/units.hpp"

namespace seval {

struct Pruned {
  Count jobs = 0;
  std::vector<std::string> errors{};
};

// Deletes the jobs under `root` in which nothing was written since `before`, but for the sorted ids of `spared`. It
// follows no symbolic link below the root, and leaves alone whatever is not laid out as a record.
Pruned prune_records(const std::string& root, Seconds before, const std::vector<Count>& spared, bool dry_run);

}  // namespace seval

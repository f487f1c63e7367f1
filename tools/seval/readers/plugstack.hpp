// plugstack.conf, read as Slurm reads it.
#pragma once

#include <string>
#include <vector>

#include "seval/readers/findings.hpp"
#include "seval/readers/slurm_options.hpp"

namespace seval {

struct PluginEntry {
  bool required = false;
  PlacedWord path;
  std::vector<PlacedWord> arguments;  // may hold secrets, so they are never printed

  bool is_ours() const { return base_name(path.text) == "spank_eval.so"; }
};

struct Plugstack {
  std::vector<SourcePtr> sources;  // the file, then those that it includes
  std::vector<PluginEntry> plugins;
};

// Follows `include` lines, and reports the lines that Slurm skips or misreads.
Plugstack read_plugstack(const SourcePtr& source, Findings& findings);

}  // namespace seval

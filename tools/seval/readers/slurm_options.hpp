// The command lines of sbatch and srun, read as getopt_long() reads them there.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "seval/readers/findings.hpp"

namespace seval {

enum class Program : std::uint8_t { sbatch, srun, both };

struct PlacedWord {
  std::string text;
  Place place;
};

struct SlurmOption {
  std::string name;  // the long name in full, with no dashes
  std::optional<std::string> value;
  Place place;
};

struct SlurmOptions {
  std::vector<SlurmOption> all;
  std::size_t words_used = 0;  // for srun, the words before the command

  // The last one counts.
  const SlurmOption* find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }
  bool has_any(std::string_view names) const;  // with a space between each two
  std::string text(std::string_view name) const;
};

// False for a flag such as hold or exclusive.
bool sbatch_needs_value(std::string_view name);

// Knows Slurm's own options and ours. With `other_plugins`, any other option may be some plugin's.
SlurmOptions read_slurm_options(std::span<const PlacedWord> words, Program program, bool other_plugins,
                                Findings& findings);

}  // namespace seval

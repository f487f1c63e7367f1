// Option values, read exactly as sbatch reads them. Each function is empty where sbatch refuses the text.
// Sizes are in core/units.hpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace seval {

// Rounded up to minutes, as Slurm keeps it. 0 for no limit, and for a text that Slurm refuses.
Seconds slurm_time_limit(std::string_view text);
// A whole number from `least` up.
std::optional<std::uint64_t> slurm_count(const std::string& text, long least = 1);
// The fewest nodes that --nodes allows.
std::optional<std::uint64_t> slurm_min_nodes(const std::string& text);
// The highest index of --array.
std::optional<std::uint64_t> slurm_last_array_index(std::string_view text);
bool is_slurm_distribution(std::string_view text);
bool is_slurm_dependency(std::string_view text);
// For --begin and --deadline. It checks the words, and takes any numbers for a date or a time.
bool is_slurm_moment(std::string_view text);

struct WarningSignal {
  int number = 0;
  std::uint64_t seconds = 60;
  bool batch_only = false;
};

std::optional<WarningSignal> slurm_warning_signal(std::string_view text);

}  // namespace seval

// Slurm releases, written as numbers: 24.11 is 2411.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/result.hpp"

namespace seval {

inline constexpr std::array known_releases{2205, 2302, 2311, 2405, 2411, 2505, 2511, 2605};

// A span of releases, both ends included.
struct Releases {
  int first = known_releases.front();
  int last = known_releases.back();

  constexpr bool overlaps(Releases other) const { return first <= other.last && other.first <= last; }
  constexpr bool within(Releases other) const { return other.first <= first && last <= other.last; }
};

constexpr Releases since(int release) { return {release, known_releases.back()}; }
constexpr Releases until(int release) { return {known_releases.front(), release}; }

// Reads "24.11" or "24.11.5", if it is in known_releases.
Result<Releases> parse_release(std::string_view text);

std::string release_text(int release);  // "24.11"
// That, or "22.05 to 26.05".
std::string to_string(Releases releases);

}  // namespace seval

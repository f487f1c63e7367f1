#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/result.hpp"

namespace seval {

using Bytes = std::uint64_t;
using Count = std::uint32_t;
using Seconds = std::int64_t;
using Milliseconds = std::int64_t;  // a length of time, or a moment counted from 1970

inline constexpr Bytes mebibyte = Bytes{1} << 20U;
inline constexpr Bytes gibibyte = Bytes{1} << 30U;

// With these limits, a count times a size cannot overflow.
inline constexpr Bytes largest_size = Bytes{1} << 47U;  // 128T
inline constexpr Count largest_count = 65533;           // Slurm keeps CPU counts in 16 bits
inline constexpr Seconds longest_time = Seconds{3650} * 24 * 3600;

template <class T>
constexpr T divide_up(T value, T by) {
  return value / by + (value % by == 0 ? 0 : 1);
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

enum class BareNumber { mebibytes, refused };

// Our sizes, all binary: 32G, 32gb, 32GiB, 1.5G, "8 G". From 1M to 128T.
Result<Bytes> parse_size(std::string_view text, BareNumber bare = BareNumber::mebibytes);

// What Slurm's --mem takes: a whole number with K, M, G or T, rounded up to MiB. 0 is the whole node.
Result<Bytes> parse_slurm_size(std::string_view text);

// Exact, and read back by parse_size (and by Slurm, for whole MiB): 32G, 33032M.
std::string format_size(Bytes size);

// Rounded for reading: 512K, 97.3M, 1.5G.
std::string approximate_size(Bytes size);

// A whole number from 1 to largest_count.
Result<Count> parse_count(std::string_view text);

// Slurm's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S, with seconds kept. 0 for its spellings of "no limit".
Result<Seconds> parse_slurm_time(std::string_view text);

// [D-]HH:MM:SS
std::string format_slurm_time(Seconds time);

// 90, 90s, 1.5m, 2h, 1d: more than zero.
Result<Milliseconds> parse_duration(std::string_view text);

// 45s, 2m 5s, 3h 20m
std::string format_duration(Seconds time);

// USR1, SIGUSR1 or 10.
Result<int> parse_signal(std::string_view text);

// SIGUSR1, or "signal 40".
std::string signal_name(int signal);

// What a shell reports for a status from wait(): the exit code, or 128 plus the signal.
int shell_status(int wait_status);

}  // namespace seval

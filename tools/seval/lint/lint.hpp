// The linter as a library, for `seval lint`, `seval doctor` and `seval submit`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "seval/readers/findings.hpp"

namespace seval {

struct LintOptions {
  Releases releases{};
  std::string site{};  // a folder or its slurm.conf, which jobs must fit; its own faults are not reported
  std::vector<Rule> ignored{};
  bool skip_unknown = false;  // pass over named files of no known kind, as in a folder
};

// A path is a file or a folder. Naming slurm.conf checks the cgroup.conf and plugstack.conf that go with it, too.
// The findings are in order of file and line, without those that are ignored.
std::vector<Finding> lint_paths(std::span<const std::string> paths, const LintOptions& options);

// The same for one file that is already in memory.
std::vector<Finding> lint_source(const SourcePtr& source, const LintOptions& options);

enum class LintFormat : std::uint8_t { text, json, github };
constexpr auto names(LintFormat) { return std::to_array<std::string_view>({"text", "json", "github"}); }

std::string format_findings(std::span<const Finding> findings, LintFormat style = LintFormat::text);

std::size_t count_findings(std::span<const Finding> findings, Severity severity);

}  // namespace seval

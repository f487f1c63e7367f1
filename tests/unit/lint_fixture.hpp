// Runs the linter on texts and on throwaway folders.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "folder.hpp"
#include "seval/lint/lint.hpp"

namespace seval::test {

// "rule:line rule:line", leaving out notes unless asked.
inline std::string summary(const std::vector<Finding>& findings, Severity least = Severity::warning) {
  std::string text;
  for (const Finding& finding : findings) {
    if (finding.severity() < least) continue;
    text += format("{}{}:{}", text.empty() ? "" : " ", info(finding.rule).id, finding.place.line);
  }
  return text;
}

inline std::vector<Finding> lint_text(const std::string& name, const std::string& text,
                                      const LintOptions& options = {}) {
  return lint_source(make_source("/nonexistent/" + name, text), options);
}

inline LintOptions for_release(int release) { return {.releases = {release, release}}; }

struct LintFolder : Folder {
  explicit LintFolder(const std::map<std::string, std::string>& files) : Folder(files) {}

  std::vector<Finding> lint(const LintOptions& options = {}, const std::string& name = "") const {
    return lint_paths(std::vector{path(name)}, options);
  }
};

// Lines 1 to 8. A test adds its own from line 9 on, and a later value of a key replaces an earlier one.
inline constexpr const char* good_slurm_conf =
    "ClusterName=Alpha\n"
    "SlurmctldHost=ctl\n"
    "SelectType=select/cons_tres\n"
    "TaskPlugin=task/affinity,task/cgroup\n"
    "JobAcctGatherType=jobacct_gather/cgroup\n"
    "DefMemPerCPU=512\n"
    "NodeName=cpu[1-4] CPUs=16 RealMemory=66560 MemSpecLimit=1024\n"
    "PartitionName=short Nodes=cpu[1-4] Default=YES MaxTime=2:00:00\n";
inline constexpr const char* good_cgroup_conf = "ConstrainRAMSpace=yes\nConstrainSwapSpace=yes\n";

}  // namespace seval::test

// Comments that turn rules off: "# seval: ignore=RULE,..." on a line or just above it, and
// "# seval: ignore-file=RULE,..." anywhere.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "seval/readers/findings.hpp"

namespace seval {

class Ignores {
 public:
  // Reads the file's comments, and reports the rule names that it does not know.
  void read(const SourcePtr& source, Findings& findings);
  bool hides(const Finding& finding) const;

 private:
  // Line 0 is the whole file.
  std::map<SourcePtr, std::set<std::pair<std::size_t, Rule>>> hidden_;
};

// "did you mean ...?" for a rule's name.
std::string suggest_rule(std::string_view id);

// Reads the value of --ignore.
Status add_ignored(std::vector<Rule>& ignored, std::string_view ids);

}  // namespace seval

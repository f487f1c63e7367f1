// What readers and rules have to say about a file.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "seval/lint/rules.hpp"
#include "seval/readers/release.hpp"
#include "seval/readers/source.hpp"

namespace seval {

struct Finding {
  Rule rule;
  Place place;
  std::string message;
  std::string fix;

  Severity severity() const { return info(rule).severity; }
};

class Findings {
 public:
  static constexpr std::size_t max_per_file = 2000;

  explicit Findings(Releases target = {}) : target_(target) {}

  // The Slurm releases that the files are meant for.
  Releases target() const { return target_; }
  const std::vector<Finding>& list() const { return list_; }
  // True once a file has so many findings that reading on is pointless.
  bool full(const SourcePtr& source) const;

  void add(Rule rule, const Place& place, std::string message, std::string fix);

  // Reports `what` unless every target release accepts it, or it is only too new for some of them.
  // False if no target release accepts it.
  bool require(Releases accepted, Rule rule, const Place& place, std::string_view what, std::string fix);

  // The file, or nothing and a finding.
  SourcePtr read(const std::string& path);

 private:
  Releases target_;
  std::vector<Finding> list_;
  std::map<const Source*, std::size_t> counts_;
};

// "file:line:column: message; fix", for a command that stops at the first error.
std::string to_string(const Finding& finding);

// "did you mean 'NEAREST'?", or else `otherwise`.
std::string suggest(std::string_view word, std::span<const std::string_view> candidates, std::string_view otherwise);

}  // namespace seval

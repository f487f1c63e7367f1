// Follows the include lines of one configuration, within limits.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "seval/readers/findings.hpp"

namespace seval {

class Includes {
 public:
  using Reader = std::function<void(const SourcePtr&)>;

  Includes(const SourcePtr& top, Findings& findings);

  // Calls `read` with the file that the line at `from` names, or reports why not.
  void follow(const Place& from, const std::string& path, const Reader& read);

  // Where `path` is found. A copy of a site's folder stands in for /etc/slurm, which its files often name.
  std::string locate(const std::string& path) const;

  // Every file read so far, the top one first.
  const std::vector<SourcePtr>& sources() const { return sources_; }
  bool complete() const { return complete_; }
  void mark_incomplete() { complete_ = false; }

 private:
  Findings* findings_;
  std::vector<SourcePtr> sources_;
  std::vector<std::string> open_;
  std::size_t bytes_ = 0;
  bool complete_ = true;
  bool stopped_ = false;
};

// One name for a file, however it was reached.
std::string real_path(const std::string& path);

}  // namespace seval

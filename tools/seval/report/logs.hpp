// Searches a job's logs for a GPU that ran out of memory, and for the line of --done-pattern.
#pragma once

#include <limits>

#include "core/evidence.hpp"
#include "seval/report/line_pattern.hpp"

namespace seval {

class LogScanner {
 public:
  // `done` may be null. `job` tells this job's lines from those of earlier jobs that appended to the file.
  LogScanner(std::string file, const LinePattern* done, Count job);
  void scan(std::string_view block);
  void add_findings(LogFindings& findings) const;

 private:
  void scan_own_lines(std::string_view text);
  void look_for_done(std::string_view text);

  std::string file_;
  const LinePattern* done_pattern_;
  std::string own_last_line_;
  std::string kill_line_;
  bool killed_ = false;
  LogFindings current_;
  std::optional<LogFindings> own_;  // of the attempt that this job's last line closed
  int progress_lines_ = 0;          // since the GPU's message
  std::size_t watch_for_progress_ = 0;
};

// Reads no more than the last `tail` bytes.
Status scan_log(const std::string& path, const LinePattern* done, Count job, LogFindings& findings,
                Bytes tail = std::numeric_limits<Bytes>::max());

}  // namespace seval

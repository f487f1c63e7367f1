// Searches a job's logs for a GPU that ran out of memory, and for the line of --done-pattern.
#pragma once

#include "seval/judge/evidence.hpp"
#include "seval/report/line_pattern.hpp"

namespace seval {

// Adds to `findings` what it lacks. `done` may be null. `job` tells this job's lines from those of other jobs that
// appended to the file. Reads no more than the last `tail` bytes.
Status scan_log(const std::string& path, const LinePattern* done, Count job, LogFindings& findings,
                Bytes tail = ~Bytes{0});

}  // namespace seval

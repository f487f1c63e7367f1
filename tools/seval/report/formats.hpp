// Verdicts for people, for programs and for CI.
#pragma once

#include "seval/report/jobs.hpp"

namespace seval {

std::string job_text(const Job& job, bool colour);
std::string jobs_table(std::span<const Job> jobs, bool colour);

// The line that ends the job's output.
std::string last_line(const Job& job);

std::string job_json(const Job& job);
std::string jobs_json(std::span<const Job> jobs);

std::string jobs_junit(std::span<const Job> jobs);

// From the attempt's start to its end; 0 if it has none.
inline Milliseconds elapsed(const Ending& ending) {
  return ending.ended && ending.started > 0 ? std::max<Milliseconds>(*ending.ended - ending.started, 0) : 0;
}

}  // namespace seval

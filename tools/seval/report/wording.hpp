// A verdict in words.
#pragma once

#include "seval/report/jobs.hpp"

namespace seval {

// "oom in phase work"
std::string headline(const Verdict& verdict);

// What happened, in one sentence with no full stop. Like every text here, it is printable.
std::string summary(const Attempt& attempt);

// The facts that the verdict rests on.
std::vector<std::string> evidence_lines(const Attempt& attempt);

// What did not decide the verdict, but is worth knowing.
std::vector<std::string> notes(const Job& job);

// "exit 3", "SIGKILL", "oom", "running"...
std::string step_outcome(const Step& step, const Verdict& verdict);

// "1 job", "2 jobs"
std::string count_of(std::size_t count, std::string_view thing);

// 0.4s, 45s, 2m 5s
std::string lapse(Milliseconds time);

}  // namespace seval

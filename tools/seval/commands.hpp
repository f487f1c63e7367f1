// The subcommands. Each takes the words after its name and returns the exit code.
#pragma once

#include <span>

namespace seval {

using Words = std::span<char* const>;  // followed by a null pointer, as in argv

inline constexpr int usage_error = 2;

int run_conclude(Words words);
int run_doctor(Words words);
int run_env(Words words);
int run_exec(Words words);
int run_lint(Words words);
int run_phase(Words words);
int run_plan(Words words);
int run_prune(Words words);
int run_submit(Words words);
int run_time_left(Words words);
int run_wait(Words words);
int run_why(Words words);

}  // namespace seval

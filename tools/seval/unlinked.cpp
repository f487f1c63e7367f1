// Stands in for subcommands that are not linked yet.
#include "seval/commands.hpp"
namespace seval {
[[gnu::weak]] int run_conclude(Words) { return 99; }
[[gnu::weak]] int run_doctor(Words) { return 99; }
[[gnu::weak]] int run_env(Words) { return 99; }
[[gnu::weak]] int run_exec(Words) { return 99; }
[[gnu::weak]] int run_lint(Words) { return 99; }
[[gnu::weak]] int run_phase(Words) { return 99; }
[[gnu::weak]] int run_plan(Words) { return 99; }
[[gnu::weak]] int run_prune(Words) { return 99; }
[[gnu::weak]] int run_submit(Words) { return 99; }
[[gnu::weak]] int run_time_left(Words) { return 99; }
[[gnu::weak]] int run_wait(Words) { return 99; }
[[gnu::weak]] int run_why(Words) { return 99; }
}  // namespace seval

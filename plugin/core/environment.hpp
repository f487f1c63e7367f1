// The environment rules: pure functions from a process's place in its job, and its variables, to a patch.
//
// SEVAL_ENV records what the rules did. With it a later step tells our values from the user's, takes ours back and
// computes them again.
#pragma once

#include <array>
#include <span>

#include "core/units.hpp"
#include "core/variables.hpp"

namespace seval {

enum class Context {
  task,         // of an srun step
  launcher,     // the helper that mpirun starts with srun; the ranks are its children
  batch,        // the batch script
  interactive,  // salloc's shell, as a step on the node
  salloc,       // salloc's shell, on the submit host
  login,        // an SSH login adopted into the job
};
constexpr auto names(Context) {
  return std::to_array<std::string_view>({"task", "launcher", "batch", "interactive", "salloc", "login"});
}

// What a process has of its job. Zero is "not known".
struct Situation {
  Context context = Context::task;
  Count job = 0;
  Count step = 0;  // this and the next are for tasks only
  Count local_tasks = 0;
  Count cpus = 0;
  Bytes memory = 0;
  Count gpus = 0;            // that it can see; left at zero for tasks
  Count cpus_per_task = 0;   // SLURM_CPUS_PER_TASK, as Slurm set it
  bool feeds_ranks = false;  // the script of a multi-task job, whose variables mpirun's ranks inherit
  std::string rules{};       // the site's list, then the job's
  Bytes memory_per_worker = 0;

  static constexpr std::string_view kind = "env";
  static void fields(auto& self, auto& field) {
    field("context", self.context);
    field("job", self.job);
    field("step", self.step);
    field("local_tasks", self.local_tasks);
    field("cpus", self.cpus);
    field("memory", self.memory);
    field("gpus", self.gpus);
    field("cpus_per_task", self.cpus_per_task);
    field("feeds_ranks", self.feeds_ranks);
    field("rules", self.rules);
    field("memory_per_worker", self.memory_per_worker);
  }
};

struct Host {
  Count cpus = 0;
  Count cores = 0;
  Count allowed_cpus = 0;  // this process's affinity
};

struct Facts {
  Situation situation{};
  Host host{};
  std::string node{};
  std::optional<Seconds> end_time{};
  bool asked_end_time = false;  // the controller was asked just now, whatever it said
};

struct Change {
  std::string rule{};
  std::string name{};
  std::optional<std::string> value{};
  std::optional<std::string> old{};

  static constexpr std::string_view kind = "set";
  static void fields(auto& self, auto& field) {
    field("by", self.rule);
    field("name", self.name);
    field("to", self.value);
    field("was", self.old);
  }
};

struct History {
  std::optional<Situation> situation{};
  std::vector<Change> changes{};  // only those that the user has not changed since
};

History read_history(const Variables& variables);

// Checks a list as --eval-env takes it. The error lists the rules.
Status check_rule_list(std::string_view list);

std::string join_rule_lists(std::string_view first, std::string_view then);
bool rule_is_on(std::string_view list, std::string_view rule);
std::string_view rule_reason(std::string_view rule);

// For a task, a script or a shell. It fills in `cpus_per_task` and `feeds_ranks`.
Patch patch_for_process(Variables variables, Facts facts);

// For a command with a share of its step. Zero leaves the step's CPUs or memory.
Patch patch_for_command(Variables variables, const Host& host, Count cores, Bytes memory);

// For srun, before it reads its own variables.
Patch patch_for_srun(Variables variables);

// For sbatch and salloc: takes back all that the rules did in a parent job.
Patch patch_to_leave_job(Variables variables);

// For sbatch and salloc, next: the `nested` rule.
Patch patch_for_submission(Variables variables);

// For srun, once it has a job: one answer of the controller serves all of the step's nodes.
Patch patch_for_end_time(Variables variables, Count job, std::optional<Seconds> end_time);

// Whether the job's end time is wanted, and nobody has asked the controller for it yet.
bool lacks_end_time(const Variables& variables, std::string_view rules, Count job);

// The GPUs that CUDA_VISIBLE_DEVICES or its like leave visible, if one is set.
std::optional<Count> count_listed_gpus(const Variables& variables);

}  // namespace seval

// What travels from the submitting command to the node, in the job's environment. Slurm keeps variables that start
// with SLURM_SPANK_ under every form of --export.
#pragma once

#include "core/fields.hpp"
#include "core/plan.hpp"
#include "spank/slurm.hpp"

namespace seval {

inline constexpr std::string_view travelling_prefix = "SLURM_SPANK_";
inline constexpr const char* plan_variable = "SLURM_SPANK_SEVAL_PLAN";  // not set for an ordinary job
inline constexpr const char* stamp_variable = "SLURM_SPANK_SEVAL_JOB";
inline constexpr const char* step_variable = "SLURM_SPANK_SEVAL_STEP";
inline constexpr const char* limit_variable = "SLURM_SPANK_SEVAL_LIMIT";  // from an srun in a job with a reserve

// Slurm's own variable for an option is this and the option's name; sbatch and salloc add a copy that travels.
inline constexpr std::string_view option_prefix = "_SLURM_SPANK_OPTION_eval_";

inline std::vector<std::string> option_variables(const Variables& variables) {
  auto found = variables.names_starting(option_prefix);
  for (auto& copy : variables.names_starting(std::string(travelling_prefix).append(option_prefix))) {
    found.push_back(std::move(copy));
  }
  return found;
}

// What tasks are told about their step.
inline constexpr std::array task_variables{"SEVAL_ROLE", "SEVAL_MEM_BYTES", "SEVAL_CORES", "SEVAL_IDLE_TIMEOUT",
                                           "SEVAL_CPU_TAG"};

// Names one attempt of a job, so that all of its steps share a record folder.
struct Stamp {
  Count job = 0;  // 0 if stamped at submit time, by salloc or a lone srun
  Count attempt = 0;
  Seconds started = 0;

  static constexpr std::string_view kind = "job";
  static void fields(auto& self, auto& field) {
    field("id", self.job);
    field("attempt", self.attempt);
    field("started", self.started);
  }
};

// What only the srun knows about its step.
struct StepTicket {
  bool lone = false;
  bool helper = false;  // a launcher's daemon, not an evaluator job
  std::optional<Role> role{};
  bool own_memory = false;  // the srun named its memory, which replaces the role's
  Bytes memory = 0;         // that memory, if it is a size for the node
  Count cores = 0;          // the srun's own, if it named them
  Seconds time_limit = 0;

  static constexpr std::string_view kind = "step";
  static void fields(auto& self, auto& field) {
    field("lone", self.lone);
    field("helper", self.helper);
    field("role", self.role);
    field("own_memory", self.own_memory);
    field("memory", self.memory);
    field("cores", self.cores);
    field("time_limit", self.time_limit);
  }
};

// The callback gets the option's place in option_table().
inline void register_options(spank_t spank, spank_opt_cb_f callback) {
  int index = 0;
  for (const auto& spec : option_table()) {
    spank_option option{const_cast<char*>(spec.name),
                        const_cast<char*>(spec.value_name),
                        const_cast<char*>(spec.help),
                        1,
                        index++,
                        callback};
    spank_option_register(spank, &option);
  }
}

// An ordinary job's plan if the text is empty.
inline Result<Plan> read_plan(std::string_view text) {
  if (text.empty()) return Plan{};
  auto plan = decode<Plan>(text);
  const Status checked = plan ? check_plan(*plan) : plan.error();
  return checked ? plan : fail("{} is damaged: {}", plan_variable, checked.error().message);
}

}  // namespace seval

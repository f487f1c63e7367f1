// The table of environment rules, and what a rule may do.
#pragma once

#include "core/environment.hpp"

namespace seval {

// Changes variables in a rule's name, and keeps the list of changes.
class RuleEditor {
 public:
  RuleEditor(Variables& variables, std::vector<Change>& changes, std::string_view rule)
      : variables_(variables), changes_(changes), rule_(rule) {}

  const Variables& variables() const { return variables_; }
  Count number(std::string_view name) const;

  // Sets the variable unless it has a value.
  void offer(std::string_view name, std::string_view value);
  void offer(std::string_view name, std::uint64_t value) { offer(name, std::to_string(value)); }

  // Only for values that came from Slurm.
  void replace(std::string_view name, const std::optional<std::string>& value);

 private:
  Variables& variables_;
  std::vector<Change>& changes_;
  std::string_view rule_;
};

// Who takes a rule's changes back, in order of how long they last.
enum class Lifetime {
  command,  // `seval exec`, which has sizes of its own
  process,  // srun, before it reads them
  step,     // the next step's node; srun is meant to read them
  job,      // a nested sbatch or salloc
  always,
};

struct EnvironmentRule {
  std::string_view name;
  bool on_by_default;
  Lifetime lifetime;
  void (*apply)(const Facts&, RuleEditor&);
  std::string_view reason;
};

std::span<const EnvironmentRule> environment_rules();

// Parts of rules that the clients apply too.
void drop_parent_job(RuleEditor& editor);
void follow_exported_cpus(Count job_cpus_per_task, RuleEditor& editor);

// The first name of a Slurm host list such as "n[09-12],gpu1".
std::string first_host(std::string_view list);

}  // namespace seval

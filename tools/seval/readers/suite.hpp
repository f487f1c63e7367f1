// A suite file: a list of tests in the form of Ray's release tests.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "seval/readers/evaluator.hpp"
#include "seval/readers/slurm_options.hpp"
#include "seval/readers/yaml.hpp"

namespace seval {

struct SuiteTest {
  std::string name;
  Place place;
  std::string working_dir;  // this and the commands are empty where the file has none
  std::string driver_setup;
  std::string script;
  std::string teardown;
  std::uint64_t timeout = 1800;  // seconds
  Place timeout_place;
  std::optional<Evaluator> evaluator;
  std::vector<PlacedWord> slurm;  // the `slurm:` block as sbatch words, such as "--mem=8G"

  // The room, in seconds, that the job's time limit has for each.
  std::uint64_t setup_allowance() const { return driver_setup.empty() ? 0 : 600; }
  std::uint64_t teardown_allowance() const { return teardown.empty() ? 0 : 300; }
  // The job's time limit unless `slurm:` gives one: the timeout, the allowances and a minute to start and end.
  std::uint64_t job_minutes() const { return (timeout + setup_allowance() + teardown_allowance() + 59) / 60 + 1; }
};

// Reports missing and mistyped keys, repeated names, and (once) the keys that mean nothing on Slurm.
std::vector<SuiteTest> read_suite(const YamlNode& document, Findings& findings);

}  // namespace seval

// The environment rules, which root runs on a job's own variables: one NAME=VALUE a line.
#include "core/environment.hpp"

#include "core/text.hpp"
#include "fuzz.hpp"

namespace seval {

void fuzz(std::string_view input) {
  const auto views = split(input, '\n');
  const std::vector<std::string> lines(views.begin(), views.end());
  std::vector<const char*> base(lines.size() + 1);
  for (std::size_t index = 0; index < lines.size(); ++index) base[index] = lines[index].c_str();
  const Variables variables(base.data());

  Facts facts{.situation = {.job = 7, .cpus = 4, .memory = gibibyte}, .host = {16, 8, 4}, .node = "n1", .end_time = 1};
  facts.situation = read_history(variables).situation.value_or(facts.situation);
  for (const Patch& patch : {patch_for_process(variables, facts), patch_for_command(variables, facts.host, 2, mebibyte),
                             patch_for_srun(variables), patch_to_leave_job(variables), patch_for_submission(variables),
                             patch_for_end_time(variables, 7, 1)}) {
    // setenv() refuses any other name.
    for (const Assignment& change : patch) require(!change.name.empty() && change.name.find('=') == std::string::npos);
  }
  (void)count_listed_gpus(variables);
}

}  // namespace seval

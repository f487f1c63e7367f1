#include "spank/client_request.hpp"

#include <cstdlib>

#include "node/system.hpp"
#include "spank/client_options.hpp"

namespace seval {

void refuse_request(const Error& error) {
  say(error.message);
  std::exit(1);
}

void forget_enclosing_job() {
  for (const char* name : {plan_variable, stamp_variable, step_variable}) unsetenv(name);
  for (const char* name : task_variables) unsetenv(name);
}

void send_with_job(spank_t spank, const char* name, const std::string& value) {
  if (spank_context() == S_CTX_LOCAL) {
    setenv(name, value.c_str(), 1);
  } else {
    spank_job_control_setenv(spank, name + travelling_prefix.size(), value.c_str(), 1);  // it adds the prefix
  }
}

void send_plan(spank_t spank, const Plan& plan) {
  if (plan.has_options || plan.warning_signal != 0) send_with_job(spank, plan_variable, encode(plan));
}

// A value that we cannot read is one that Slurm took, such as --threads-per-core=*, and that sets no number.
Request read_request(Source source) {
  Request request;
  for (const auto name : request_option_names()) {
    auto value = slurm_option(name.data());
    if (!value || (source == Source::command_line && !slurm_option_was_typed(name.data()))) continue;
    if (value->ends_with('?')) value->pop_back();  // Slurm writes no memory as "0?"
    (void)apply_slurm_option(request, name, *value);
  }
  return request;
}

}  // namespace seval

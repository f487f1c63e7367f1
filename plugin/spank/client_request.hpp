// A request for a new job, or for a step in one, and what the two have in common.
#pragma once

#include "spank/admission_ticket.hpp"

namespace seval {

// sbatch, salloc or a lone srun: reserves the pool. Returns the plan that goes with the job.
Plan submit_job(spank_t spank, const Options& options, const Config& config);

// An srun inside a job: asks for one evaluator job's share. Returns the plan that goes with the step.
Plan launch_step(spank_t spank, const Options& options, const Config& config, std::string_view job_id);

// Prints the reason and exits, since under `optional` Slurm ignores a hook's return code.
[[noreturn]] void refuse_request(const Error& error);

template <class T>
T or_refuse(Result<T> result) {
  if (!result) refuse_request(result.error());
  return std::move(*result);
}

enum class Source { anywhere, command_line };
Request read_request(Source source);

void forget_enclosing_job();
void send_with_job(spank_t spank, const char* name, const std::string& value);
void send_plan(spank_t spank, const Plan& plan);

}  // namespace seval

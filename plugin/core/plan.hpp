// The one resolver behind sbatch, salloc, srun, `seval plan` and `seval lint`. Counts and sizes are per node.
#pragma once

#include <string>
#include <vector>

#include "core/options.hpp"
#include "core/request.hpp"

namespace seval {

// What each evaluator job of a role gets, and how many run at once.
struct Share {
  Count jobs = 0;
  Count cores = 0;
  Bytes memory = 0;  // 0 until the job's memory is known

  static void fields(auto& self, auto& field) {
    field("jobs", self.jobs);
    field("cores", self.cores);
    field("memory", self.memory);
  }
};

// Travels with the job. A default Plan is an ordinary job's.
struct Plan {
  bool has_options = false;    // any --eval-* option was given
  bool has_resources = false;  // if not, `roles` and `headroom` are zero
  PerRole<Share> roles{};
  Bytes headroom = 0;
  bool whole_node = false;  // --mem=0, which always suffices
  bool has_layout = false;  // the user laid out tasks, so steps get only the memory limit
  Count gpus = 0;           // 0 for none, or until they are known
  OomPolicy oom = OomPolicy::stop;
  Seconds teardown = 0;
  int teardown_signal = 0;
  TeardownStop teardown_stop = TeardownStop::steps;
  std::string env{};  // --eval-env
  Bytes memory_per_worker = 0;
  std::optional<Seconds> idle_timeout{};
  std::optional<std::string> cpu_tag{};
  int warning_signal = 0;  // Slurm's --signal, which the controller does not report
  Seconds warning_lead = 0;

  static constexpr std::string_view kind = "plan";
  static void fields(auto& self, auto& field) {
    field("options", self.has_options);
    field("resources", self.has_resources);
    PerRole<Share>::fields(self.roles, field);
    field("headroom", self.headroom);
    field("whole_node", self.whole_node);
    field("layout", self.has_layout);
    field("gpus", self.gpus);
    field("oom", self.oom);
    field("teardown", self.teardown);
    field("teardown_signal", self.teardown_signal);
    field("teardown_stop", self.teardown_stop);
    field("env", self.env);
    field("memory_per_worker", self.memory_per_worker);
    field("idle_timeout", self.idle_timeout);
    field("cpu_tag", self.cpu_tag);
    field("warning_signal", self.warning_signal);
    field("warning_lead", self.warning_lead);
  }
};

// Where each value came from, such as "--eval-jobs", "evaluator.build_jobs" or "default".
struct Origins {
  std::string jobs{};
  std::string cores{};
  std::string memory{};
};

struct Resolution {
  Plan plan{};
  PerRole<Origins> origins{};
  std::string headroom_origin{};
  Bytes needed_memory = 0;  // the pool plus headroom; 0 if no role has a memory value
  Count needed_cpus = 0;
  std::string memory_arithmetic{};  // "4 x 32G + 288M headroom = 131360M"
  std::string cpu_arithmetic{};
  std::optional<Bytes> reserve_memory{};  // the --mem to ask for, unless the user's own request stands
  std::optional<Count> reserve_cpus{};    // the same for --cpus-per-task
  std::vector<std::string> notes{};       // to tell the user, with no "seval:" in front
};

Result<Resolution> resolve(const Options& options, const Config& config, const Request& request);

// The job's plan as one srun inside it sees it: the --eval-* options typed on that srun win.
Result<Plan> amend_plan(Plan plan, const Options& options, const Config& config, const Request& job);

Count most_jobs(const Plan& plan);

// Whether a role's memory waits for that of the job to be known.
bool lacks_memory(const Plan& plan);

// Checks a plan that came from the job, which root must not trust.
Status check_plan(const Plan& plan);

// Checks the plan against the memory that the job really has, and shares that out to roles with no value.
// `source` names that memory in the error.
Status fit_to_memory(Plan& plan, Bytes job_memory, std::string_view source);

// The second half of that alone.
Status share_out_memory(Plan& plan, Bytes job_memory, std::string_view source);

// "each evaluator job gets 4G (14 at once)", by role where roles differ.
std::string describe_shares(const Plan& plan);

}  // namespace seval

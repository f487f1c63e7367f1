#include "spank/node.hpp"

#include "node/system.hpp"
#include "spank/admission.hpp"
#include "spank/environment.hpp"

namespace seval {
namespace {
Admission* admitted = nullptr;
Settings* site = nullptr;
std::optional<Seconds> end_time;
}  // namespace

void node_step_starts(spank_t spank, const Result<Settings>& settings) {
  if (step_name(spank) == "extern") return;
  admitted = new Admission(admit(spank, settings));
  site = new Settings(settings.value_or({}));
  if (!wants_end_time(spank, *site, admitted->plan)) return;
  if (const auto job = ask_controller(job_item<Count>(spank, S_JOB_ID)); job && job->time_limit > 0)
    end_time = job->ends;
}
void node_task_forked(spank_t) {}
void node_task_starts(spank_t spank) {
  if (admitted == nullptr) return;
  for (const auto& note : admitted->notes) say(note);
  if (admitted->refusal) {
    say(admitted->refusal->message);
    _exit(1);
  }
  apply_task_environment(spank, *site, admitted->plan, admitted->memory, admitted->cores, end_time);
}
void node_task_ended(spank_t) {}
void node_step_ends() {}

}  // namespace seval

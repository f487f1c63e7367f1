// The lines that root reads from a job or a cgroup, and that seval reads from records.
#include "core/fields.hpp"
#include "core/messages.hpp"
#include "core/plan.hpp"
#include "core/record.hpp"
#include "fuzz.hpp"
#include "node/cgroup.hpp"

namespace seval {
namespace {

// Whatever is read must be written as one line that reads back the same.
template <class T>
Result<T> round_trip(std::string_view input) {
  auto value = decode<T>(input);
  if (!value) return value;
  const std::string line = encode(*value);
  require(printable(line) == line);
  const auto again = decode<T>(line);
  require(again ? encode(*again) == line : line.size() > longest_line);
  return value;
}

}  // namespace

void fuzz(std::string_view input) {
  (void)round_trip<StepRequest>(input);
  (void)round_trip<StepReply>(input);
  (void)round_trip<LimitNotice>(input);
  (void)round_trip<Config>(input);
  (void)keyed_number(input, "oom_kill");
  (void)parse_cpu_list(input);
  if (auto plan = round_trip<Plan>(input); plan && check_plan(*plan) && plan->has_resources) {
    (void)fit_to_memory(*plan, input.size() * gibibyte, "the job");
    (void)describe_shares(*plan);
  }
  const auto event = round_trip<Event>(input);
  if (const auto* oom = event ? std::get_if<OomEvent>(&*event) : nullptr) (void)describe_oom(*oom);
  if (const auto* begin = event ? std::get_if<BeginEvent>(&*event) : nullptr) {
    const std::string path = format("/{}/{}/", attempt_folder(*begin), step_file_name(*begin));
    require(path.find("/../") == std::string::npos);
  }
}

}  // namespace seval

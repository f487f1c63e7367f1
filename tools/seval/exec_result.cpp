#include "seval/exec_result.hpp"

#include <nlohmann/json.hpp>

#include "seval/judge/evidence.hpp"
#include "seval/supervisor.hpp"

namespace seval {

std::string result_json(const CommandEvent& command, const std::optional<Refusal>& refusal) {
  const auto seconds = [](Milliseconds time) { return static_cast<double>(time) / 1000; };
  nlohmann::ordered_json result{{"name", command.name},
                                {"role", name_of(command.role)},
                                {"cause", refusal && !refusal->past_deadline ? "refused" : name_of(cause_of(command))},
                                {"exit_code", exit_code_of(command)},
                                {"peak_bytes", command.peak},
                                {"limit_bytes", command.limit},
                                {"cpu_seconds", seconds(command.cpu)},
                                {"wall_seconds", seconds(command.wall)},
                                {"waited_seconds", seconds(command.waited)}};
  if (command.stop == Stop::oom)
    result["limit_of"] = command.scope == OomScope::step ? "command" : name_of(command.scope);
  if (command.stop == Stop::timeout || command.stop == Stop::deadline) result["stopped_by"] = name_of(command.stop);
  if (refusal) result["reason"] = refusal->reason;
  return result.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace seval

#include "core/cause.hpp"

#include <algorithm>

#include "core/units.hpp"

namespace seval {

Cause cause_of_state(std::string_view state) {
  static constexpr auto causes = std::to_array<std::pair<std::string_view, Cause>>({
      {"COMPLETED", Cause::completed},   {"FAILED", Cause::failed},          {"SPECIAL_EXIT", Cause::failed},
      {"OUT_OF_MEMORY", Cause::oom},     {"TIMEOUT", Cause::timeout},        {"DEADLINE", Cause::timeout},
      {"CANCELLED", Cause::cancelled},   {"REQUEUED", Cause::cancelled},     {"REVOKED", Cause::cancelled},
      {"PREEMPTED", Cause::preempted},   {"NODE_FAIL", Cause::node_failure}, {"BOOT_FAIL", Cause::node_failure},
      {"PENDING", Cause::pending},       {"REQUEUE_HOLD", Cause::pending},   {"REQUEUE_FED", Cause::pending},
      {"RESV_DEL_HOLD", Cause::pending}, {"RUNNING", Cause::running},        {"SUSPENDED", Cause::running},
      {"CONFIGURING", Cause::running},   {"COMPLETING", Cause::running},     {"RESIZING", Cause::running},
      {"SIGNALING", Cause::running},     {"STAGE_OUT", Cause::running},      {"STOPPED", Cause::running},
  });
  const auto* found = std::ranges::find_if(causes, [state](const auto& entry) { return entry.first == state; });
  return found == causes.end() ? Cause::unknown : found->second;
}

Cause cause_of_status(int status) {
  return status == 0 ? Cause::completed : signal_in(status) != 0 ? Cause::signal : Cause::failed;
}

int signal_in(int status) {
  const int code = shell_status(status);
  return code > 128 && code <= 192 ? code - 128 : 0;
}

int exit_code(Cause cause) {
  // In the order of Cause.
  constexpr std::array<int, names(Cause{}).size()> codes{0, 1, 10, 137, 11, timeout_exit, 12, 13, 14, 15, 16, 17};
  return codes.at(static_cast<std::size_t>(cause));
}

}  // namespace seval

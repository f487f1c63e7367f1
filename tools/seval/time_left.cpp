// seval time-left
#include "seval/arguments.hpp"
#include "seval/step_client.hpp"

namespace seval {
namespace {

// A number, so that a script's comparisons work anywhere.
constexpr Seconds no_deadline = 2147483647;

Result<std::string> time_left_line() {
  const std::string socket = find_step_socket();
  if (socket.empty()) return relay_from_salloc({"time-left"}).value_or(format("{}\n", no_deadline));
  const auto reply = ask_step(socket, TimeLeft{});
  if (!reply) return reply.error();
  return format("{}\n", std::get<TimeLeft>(*reply).left.value_or(no_deadline));
}

}  // namespace

int run_time_left(Words words) {
  Arguments arguments("time-left", format("Print the seconds until the teardown deadline, or else until the job's time "
                                          "limit; {} if there is none",
                                          no_deadline));
  if (const auto code = arguments.parse(words)) return *code;
  const auto line = time_left_line();
  if (!line) say(line.error().message);
  print(line.value_or(""));
  return line ? 0 : 1;
}

}  // namespace seval

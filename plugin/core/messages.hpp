// What seval and its step's watcher say to each other: one line (see fields.hpp) a packet, over a Unix socket.
//
//     mark  ->  grant
//     time  ->  time
//     wrap, exec  ->  grant;  [stop];  done  ->  command (see record.hpp)
//
// Any request may get a refusal. A watcher with too many clients hangs up without a word, and seval tries again.
#pragma once

#include "core/cause.hpp"
#include "core/record.hpp"

namespace seval {

inline constexpr const char* socket_variable = "SEVAL_SOCKET";
inline constexpr const char* wrapped_variable = "SEVAL_WRAPPED";  // the phase of the `seval phase` above this process
inline constexpr std::size_t longest_message = 8192;
inline constexpr std::size_t longest_command_name = 200;

struct MarkRequest {
  std::string phase{};

  static constexpr std::string_view kind = "mark";
  static void fields(auto& self, auto& field) { field("phase", self.phase); }
};

// Both the question and its answer.
struct TimeLeft {
  std::optional<Seconds> left{};

  static constexpr std::string_view kind = "time";
  static void fields(auto& self, auto& field) { field("left", self.left); }
};

struct WrapRequest {
  std::string phase{};
  std::string name{};

  static constexpr std::string_view kind = "wrap";
  static void fields(auto& self, auto& field) {
    field("phase", self.phase);
    field("name", self.name);
  }
};

// The process that sends it is moved into the command's cgroup. Zero takes the role's value.
struct ExecRequest {
  Role role = Role::shared;
  Bytes memory = 0;
  Count cores = 0;
  std::string name{};

  static constexpr std::string_view kind = "exec";
  static void fields(auto& self, auto& field) {
    field("role", self.role);
    field("memory", self.memory);
    field("cores", self.cores);
    field("name", self.name);
  }
};

struct CommandDone {
  int status = 0;  // from wait()
  bool timed_out = false;

  static constexpr std::string_view kind = "done";
  static void fields(auto& self, auto& field) {
    field("status", self.status);
    field("timed_out", self.timed_out);
  }
};

// With no `done`, the command's seval has gone.
inline Stop stop_of(const std::optional<CommandDone>& done) {
  return !done ? Stop::killed : done->timed_out ? Stop::timeout : Stop::none;
}

using StepRequest = std::variant<MarkRequest, TimeLeft, WrapRequest, ExecRequest, CommandDone>;

// Empty but for `exec`.
struct Grant {
  std::string cgroup{};
  Bytes memory = 0;
  Count cores = 0;
  std::string cpus{};  // "2,3"; empty where the job's CPUs are not its own

  static constexpr std::string_view kind = "grant";
  static void fields(auto& self, auto& field) {
    field("cgroup", self.cgroup);
    field("memory", self.memory);
    field("cores", self.cores);
    field("cpus", self.cpus);
  }
};

struct Refusal {
  std::string reason{};
  bool past_deadline = false;

  static constexpr std::string_view kind = "refusal";
  static void fields(auto& self, auto& field) {
    field("reason", self.reason);
    field("past_deadline", self.past_deadline);
  }
};

// The deadline has come: SIGTERM now, SIGKILL after the grace.
struct StopOrder {
  Milliseconds grace = 0;

  static constexpr std::string_view kind = "stop";
  static void fields(auto& self, auto& field) { field("grace", self.grace); }
};

using StepReply = std::variant<Grant, TimeLeft, Refusal, StopOrder, CommandEvent>;

// When a job with a teardown reserve reaches its limit. srun passes it to a new step, and the step that polls the
// controller sends changes to the others.
struct LimitNotice {
  Seconds due = 0;           // 0 for no limit, and while the job is suspended
  std::string wrapped_as{};  // the phase of the `seval phase` above the srun

  static constexpr std::string_view kind = "limit";
  static void fields(auto& self, auto& field) {
    field("due", self.due);
    field("wrapped_as", self.wrapped_as);
  }

  static LimitNotice of(const ControllerEvent& job) {
    return {.due = job.time_limit > 0 && job.state != "SUSPENDED" ? job.ends : 0};
  }
};

}  // namespace seval

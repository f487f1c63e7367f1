// What the user asks for: the --eval-* options and a YAML file's `evaluator:` block.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "core/units.hpp"

namespace seval {

enum class Role { shared, build, verify };
constexpr auto names(Role) { return std::to_array<std::string_view>({"shared", "build", "verify"}); }
inline constexpr std::array all_roles{Role::shared, Role::build, Role::verify};

// `build` or `verify`: the roles that a user can name.
Result<Role> parse_role(std::string_view text);

enum class OomPolicy { stop, carry_on };
constexpr auto names(OomPolicy) { return std::to_array<std::string_view>({"stop", "continue"}); }

// What the teardown deadline stops.
enum class TeardownStop { steps, commands };
constexpr auto names(TeardownStop) { return std::to_array<std::string_view>({"steps", "commands"}); }

template <class T>
struct PerRole {
  T shared{};
  T build{};
  T verify{};

  T& operator[](Role role) { return role == Role::build ? build : role == Role::verify ? verify : shared; }
  const T& operator[](Role role) const { return role == Role::build ? build : role == Role::verify ? verify : shared; }

  static void fields(auto& self, auto& field) {
    field("shared", self.shared);
    field("build", self.build);
    field("verify", self.verify);
  }
};

struct RoleValues {
  std::optional<Count> jobs{};
  std::optional<Count> cores{};
  std::optional<Bytes> memory{};

  static void fields(auto& self, auto& field) {
    field("jobs", self.jobs);
    field("cores", self.cores);
    field("memory", self.memory);
  }
};

// The `evaluator:` block.
struct Config {
  PerRole<RoleValues> roles{};
  std::optional<Seconds> idle_timeout{};
  std::optional<std::string> cpu_tag{};

  static constexpr std::string_view kind = "config";
  static void fields(auto& self, auto& field) {
    PerRole<RoleValues>::fields(self.roles, field);
    field("idle_timeout", self.idle_timeout);
    field("cpu_tag", self.cpu_tag);
  }
};

// Letters, digits and . _ : - , at most 64: a phase name or a cpu_tag, safe in a variable, a terminal and sacct.
Result<std::string> parse_label(std::string_view text);

struct Options {
  PerRole<RoleValues> roles{};
  std::optional<std::string> config{};
  std::optional<Bytes> headroom{};
  std::optional<Role> role{};
  std::optional<OomPolicy> oom{};
  std::optional<Seconds> teardown{};
  std::optional<int> teardown_signal{};
  std::optional<TeardownStop> teardown_stop{};
  std::optional<std::string> env{};
  std::optional<Bytes> memory_per_worker{};
  bool any_given = false;

  // Whether any option sizes evaluator jobs.
  bool has_resources() const;
};

// The strings are null-terminated, for Slurm.
struct OptionSpec {
  const char* name;  // "eval-jobs"
  const char* value_name;
  const char* help;
  Status (*store)(Options&, std::string_view value);
};

std::span<const OptionSpec> option_table();

// `name` has no leading dashes. The error names the option.
Status apply_option(Options& options, std::string_view name, std::string_view value);

}  // namespace seval

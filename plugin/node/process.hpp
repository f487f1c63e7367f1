// Runs a program, with no shell, and collects what it prints.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "core/units.hpp"

namespace seval {

struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups{};
};

struct Launch {
  std::vector<std::string> command{};  // a name with no slash is looked up in PATH
  std::string input{};
  std::optional<std::vector<std::string>> environment{};  // NAME=value; ours if not given
  std::optional<Identity> user{};                         // ours if not given
  std::string cgroup{};                                   // a cgroup.procs file that it joins, if it can
  Milliseconds timeout = 60'000;
  std::size_t output_limit = 256 * mebibyte;
};

struct Finished {
  int status = 0;  // as a shell reports it
  std::string output{};
  std::string errors{};
};

// An error if the program cannot start, prints too much, or runs out of time (it is then killed).
Result<Finished> run_program(const Launch& launch);

// The null-terminated array that exec takes. It points into `words`.
std::vector<char*> c_strings(const std::vector<std::string>& words);

}  // namespace seval

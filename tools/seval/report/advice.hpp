// Options to paste, from measured figures.
#pragma once

#include "seval/report/jobs.hpp"

namespace seval {

struct Advice {
  std::string option{};  // empty where no option helps
  std::string reason{};
};

// More memory only for `oom`, and more time only for `timeout`.
std::vector<Advice> advise(const Attempt& attempt);

// A limit for the role's commands, if the one they had was too small or wastefully large.
std::optional<Advice> advise(Role role, const CommandTally& commands);

}  // namespace seval

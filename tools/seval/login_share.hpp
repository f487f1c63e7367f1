// What a job has on one node, for a shell that Slurm did not start.
#pragma once

#include <optional>
#include <string_view>

#include "core/units.hpp"

namespace seval {

struct LoginShare {
  Count cpus = 0;
  Bytes memory = 0;
  Count gpus = 0;
  std::optional<Seconds> end_time{};
};

// Reads `scontrol --details show job`, with times in seconds. If no node is named `host`, each value is the least
// on any node.
LoginShare read_login_share(std::string_view details, Count job, std::string_view host);

}  // namespace seval

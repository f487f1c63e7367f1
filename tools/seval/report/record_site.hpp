// Where this host's Slurm keeps records.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/units.hpp"

namespace seval {

struct RecordSite {
  std::string record_dir{};  // the site's setting
  std::string cluster{};     // empty if slurm.conf was not found
  mutable std::map<Count, std::string> homes{};

  // The user's own records.
  std::string root() const;

  // The root to look in for a job: the user's own, or for root its owner's. Fills in `wanted_cluster` if it is empty.
  Result<std::string> root_with(std::string& wanted_cluster, Count job, std::optional<Count> owner) const;
};

// From SEVAL_RECORD_DIR, or else from slurm.conf and plugstack.conf.
RecordSite find_record_site();

}  // namespace seval

// The rules for a site's files.
#pragma once

#include "seval/readers/site.hpp"

namespace seval {

// Values and combinations that Slurm refuses or drops.
void check_slurm_settings(const Site& site, Findings& findings);
// Whether memory is reserved and enforced. With `cgroup_unknown`, a missing cgroup.conf may exist elsewhere.
void check_memory(const Site& site, bool cgroup_unknown, Findings& findings);
// What can be said of cgroup.conf alone.
void check_cgroup_settings(const Conf& cgroup, Findings& findings);
void check_plugins(const Plugstack& plugstack, Findings& findings);

}  // namespace seval

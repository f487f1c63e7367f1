// The rules for a site's files.
#pragma once

#include "seval/readers/site.hpp"

namespace seval {

// Values and combinations that Slurm refuses or drops.
void check_slurm_settings(const Site& site, Findings& findings);
// Whether memory is reserved and enforced. With `cgroup_unknown`, a missing cgroup.conf may exist elsewhere.
void check_memory(const Site& site, bool cgroup_unknown, Findings& findings);
// For a cgroup.conf with no slurm.conf beside it.
void check_lone_cgroup(const Conf& cgroup, Findings& findings);
// What can be said of cgroup.conf whatever slurm.conf holds.
void check_cgroup_settings(const Conf& cgroup, Findings& findings);
void check_plugins(const Plugstack& plugstack, Findings& findings);

}  // namespace seval

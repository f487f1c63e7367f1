// The Slurm of this host: its files and its commands.
#pragma once

#include <memory>

#include "core/settings.hpp"
#include "node/process.hpp"
#include "seval/readers/site.hpp"

namespace seval {

// A value of `scontrol show config`.
Result<std::string> controller_setting(std::string_view key, Milliseconds patience);

// Where Slurm's commands would find slurm.conf. Empty on a configless host that keeps no copy.
std::string find_slurm_conf();

// Null if there is no such file, or it cannot be read. Its faults are not reported.
std::unique_ptr<Site> read_live_site(const std::string& slurm_conf);

const PluginEntry* find_our_plugin(const Site& site);

// Settings that the plugin would refuse are left out.
Settings settings_of(const Site* site);

// What the command printed; if it fails, its complaint. Its warnings go to standard error.
Result<std::string> output_of(const Launch& launch);

// The path of this program, for a job to call.
std::string own_program();

// The id is as `sbatch --parsable` prints it, here and below.
Result<std::string> submit_job(std::vector<std::string> options, std::string script);
Status cancel_job(std::string_view job);

}  // namespace seval

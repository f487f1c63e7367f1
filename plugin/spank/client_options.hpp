// The options of the sbatch, salloc or srun that loaded us. SPANK has no way to read or change them, so this uses the
// functions behind Slurm's cli_filter/lua, found at run time.
#pragma once

#include <optional>
#include <string>

namespace seval {

// Options go by their long names. In a Slurm build that hides the symbols, none is set and none can be changed.
bool can_change_slurm_options();
std::optional<std::string> slurm_option(const char* name);
void set_slurm_option(const char* name, std::string value);
void reset_slurm_option(const char* name);

// Whether it was set on the command line, rather than by a variable. Ask before changing it.
bool slurm_option_was_typed(const char* name);

}  // namespace seval

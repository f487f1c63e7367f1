// What the environment rules need from this machine, and their effect on this process.
#pragma once

#include "core/environment.hpp"

namespace seval {

Host inspect_host();
std::string host_name();

bool node_has_gpus();

// The GPUs that a program started with these variables would see, or `allocated` if there is no sign of any.
Count count_visible_gpus(const Variables& variables, Count allocated);

Variables own_variables();
void patch_own_variables(const Patch& patch);

}  // namespace seval

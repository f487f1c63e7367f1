// A tiny job that outgrows its limit, to prove that the kernel kills it and that its verdict comes back.
#pragma once

#include "core/units.hpp"
#include "seval/doctor/checkup.hpp"

namespace seval {

// The job is cancelled if it has not ended within `patience`.
void run_probe(const std::vector<std::string>& sbatch_options, Milliseconds patience, Checkup& checkup);

}  // namespace seval

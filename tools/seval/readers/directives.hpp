// The #SBATCH lines of a batch script, split into words as sbatch splits them.
#pragma once

#include <vector>

#include "seval/readers/slurm_options.hpp"

namespace seval {

struct Directives {
  std::vector<std::vector<PlacedWord>> components{1};  // more than one in a heterogeneous job
  std::size_t first_command = 0;                       // the line at which sbatch stops reading, or 0
};

// Also reports what makes sbatch refuse the script as a whole, and lines that only look like directives.
Directives read_directives(const SourcePtr& source, Findings& findings);

}  // namespace seval

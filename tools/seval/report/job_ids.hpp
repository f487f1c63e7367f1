// Job ids as Slurm writes them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace seval {

struct TaskRange {
  Count first = 0;
  Count last = 0;
  Count stride = 1;
};

// 12, 12_3, 12_[1-9:2,20%4], 12+1, 12;cluster. A step, as in 12.batch, stands for its job.
struct JobSelector {
  std::string text{};
  Count job = 0;
  std::vector<TaskRange> tasks{};  // empty for all
  std::optional<Count> component{};
  std::string cluster{};

  bool has_task(Count index) const;
};

Result<JobSelector> parse_job_id(std::string_view text);

// Each word may be a list with commas or spaces.
Result<std::vector<JobSelector>> parse_job_ids(const std::vector<std::string>& words);

}  // namespace seval

// Reads the record folder. docs/records.md has its layout.
#pragma once

#include "seval/judge/evidence.hpp"

namespace seval {

// One attempt of a job, from all of its folders.
struct RecordedAttempt {
  Seconds started = 0;
  Count number = 0;
  Record record{};
};

// The attempts, oldest first, of the last job that had this folder's id. `own_events` are those of a step that is
// ending; they stand in for what its file lacks.
Result<std::vector<RecordedAttempt>> read_job_folder(const std::string& path, std::string_view own_events = {});

struct ArrayTask {
  Count index = 0;
  Count job = 0;
  Seconds written = 0;
};

// The recorded tasks, oldest first, of the array that has this id and folder; none if a later job has had the id.
std::vector<ArrayTask> read_array_tasks(const std::string& path, Count array);

}  // namespace seval

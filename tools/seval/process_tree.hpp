#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace seval {

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;  // 0 if the process is gone
  std::string name{};
};

Process inspect_process(pid_t pid);

// Of this process. It must be a subreaper, or daemons slip out of its tree.
std::vector<Process> descendants();

}  // namespace seval

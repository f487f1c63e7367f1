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

// What this process starts from now on, daemons included. It leaves out the children that it already has: a shell
// makes the `tee` of `COMMAND > >(tee log)` one.
class ProcessTree {
 public:
  ProcessTree();
  std::vector<Process> list() const;  // parents first

 private:
  std::vector<pid_t> earlier_;
};

}  // namespace seval

#include "seval/process_tree.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "node/system.hpp"

namespace seval {

Process inspect_process(pid_t pid) {
  // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
  const std::string stat = read_file(format("/proc/{}/stat", pid)).value_or("");
  const auto name_start = stat.find('(') + 1;
  const auto name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return {pid};
  const auto words = split(std::string_view(stat).substr(name_end + 2), ' ');
  return {pid, to_integer<pid_t>(words.at(1)).value_or(0), stat.substr(name_start, name_end - name_start)};
}

ProcessTree::ProcessTree() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  siginfo_t state{};
  const bool has_children = waitid(P_ALL, 0, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
  if (!has_children) return;
  for (const auto& process : list()) earlier_.push_back(process.pid);
}

std::vector<Process> ProcessTree::list() const {
  std::map<pid_t, std::vector<Process>> children;
  for (const auto& entry : list_folder("/proc").value_or({})) {
    if (const auto pid = to_integer<pid_t>(entry); pid && std::ranges::count(earlier_, *pid) == 0) {
      Process process = inspect_process(*pid);
      children[process.parent].push_back(std::move(process));
    }
  }
  std::vector<Process> found = std::move(children[getpid()]);
  for (std::size_t index = 0; index < found.size(); ++index) {
    for (auto& child : std::exchange(children[found[index].pid], {})) found.push_back(std::move(child));
  }
  return found;
}

}  // namespace seval

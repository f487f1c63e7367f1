#include "node/cgroup.hpp"

#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace seval {
namespace {

std::uint64_t plain_number(std::string_view text) { return to_integer<std::uint64_t>(trim(text)).value_or(0); }

bool node_has_swap() {
  struct sysinfo machine {};
  return sysinfo(&machine) != 0 || machine.totalswap > 0;
}

}  // namespace

std::uint64_t keyed_number(std::string_view lines, std::string_view key) {
  while (!lines.empty()) {
    auto line = take_until(lines, '\n');
    if (take_until(line, ' ') == key) return plain_number(line);
  }
  return 0;
}

std::vector<Count> parse_cpu_list(std::string_view list) {
  std::vector<Count> cpus;
  for (auto range : split(trim(list), ',')) {
    const auto first = to_integer<std::uint16_t>(take_until(range, '-'));
    const auto last = range.empty() ? first : to_integer<std::uint16_t>(range);
    if (!first || !last) return {};
    for (Count cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

std::string Cgroup::read(std::string_view file) const { return read_file(path(file)).value_or(""); }

Status Cgroup::write(std::string_view file, std::string_view value) const {
  const auto opened = open_file(path(file), O_WRONLY | O_TRUNC);
  if (!opened) return opened.error();
  return write_all(opened->get(), value) ? Status{} : system_error("write", path(file));
}

Bytes Cgroup::memory_limit() const {
  const Bytes limit = plain_number(read(is_v1_ ? "memory.limit_in_bytes" : "memory.max"));
  return limit > largest_size ? 0 : limit;
}

Status Cgroup::limit_memory(Bytes limit) const {
  const std::string bytes = std::to_string(limit);
  if (is_v1_) {
    // The limit on memory plus swap may never be the lower one, so one of the two orders works.
    (void)write("memory.memsw.limit_in_bytes", bytes);
    if (auto limited = write("memory.limit_in_bytes", bytes); !limited) return limited;
    (void)write("memory.memsw.limit_in_bytes", bytes);
    return write("memory.swappiness", "0");
  }
  if (auto limited = write("memory.max", bytes); !limited) return limited;
  if (auto unthrottled = write("memory.high", "max"); !unthrottled) return unthrottled;
  auto unswapped = write("memory.swap.max", "0");  // missing where the kernel does not account for swap
  return unswapped || !node_has_swap() ? Status{} : unswapped;
}

Bytes Cgroup::peak() const { return plain_number(read(is_v1_ ? "memory.max_usage_in_bytes" : "memory.peak")); }

MemoryUse Cgroup::memory_use() const {
  const std::string stat = read("memory.stat");
  const Bytes files = keyed_number(stat, is_v1_ ? "total_cache" : "file");
  const Bytes shared = keyed_number(stat, is_v1_ ? "total_shmem" : "shmem");
  return {.peak = peak(),
          .processes = keyed_number(stat, is_v1_ ? "total_rss" : "anon"),
          .cache = files - std::min(files, shared),
          .shared = shared};
}

Count Cgroup::oom_kills() const {
  auto kills = static_cast<Count>(keyed_number(read(is_v1_ ? "memory.oom_control" : "memory.events"), "oom_kill"));
  if (!is_v1_) return kills;
  for (const auto& below : children()) kills += below.oom_kills();
  return kills;
}

Count Cgroup::own_limit_hits() const {
  return static_cast<Count>(is_v1_ ? plain_number(read("memory.failcnt")) + plain_number(read("memory.memsw.failcnt"))
                                   : keyed_number(read("memory.events.local"), "oom"));
}

Status Cgroup::create() const { return mkdir(path("").c_str(), 0755) == 0 ? Status{} : system_error("make", path("")); }

bool Cgroup::remove() const {
  const auto remove_empty = [this] { return rmdir(path("").c_str()) == 0 || errno == ENOENT; };
  if (remove_empty()) return true;
  for (const auto& below : children()) below.remove();
  return remove_empty();
}

std::vector<Cgroup> Cgroup::children() const {
  std::vector<Cgroup> found;
  for (const auto& entry : list_folder(path("")).value_or({})) {
    struct stat status {};
    if (lstat(path(entry).c_str(), &status) == 0 && S_ISDIR(status.st_mode)) found.push_back(child(entry));
  }
  return found;
}

std::vector<pid_t> Cgroup::processes() const {
  std::vector<pid_t> pids;
  const std::string list = read("cgroup.procs");
  for (const auto line : split(list, '\n')) {
    if (const pid_t pid = to_integer<pid_t>(line).value_or(0); pid > 1 && pid != getpid()) pids.push_back(pid);
  }
  for (const auto& below : children()) {
    const auto more = below.processes();
    pids.insert(pids.end(), more.begin(), more.end());
  }
  return pids;
}

void Cgroup::signal_all(int signal) const {
  if (signal == SIGKILL && write("cgroup.kill", "1")) return;  // since Linux 5.14; a fork cannot outrun it
  for (const pid_t pid : processes()) kill(pid, signal);
}

Result<Cgroup> cgroup_of_process(const Mounts& mounts, pid_t pid) {
  const auto table = read_file(format("{}/{}/cgroup", mounts.proc, pid));
  if (!table) return table.error();
  std::string unified;
  for (auto line : split(*table, '\n')) {
    const auto hierarchy = take_until(line, ':');
    const auto controllers = split(take_until(line, ':'), ',');
    if (std::find(controllers.begin(), controllers.end(), "memory") != controllers.end()) {
      return Cgroup(mounts.cgroups + "/memory", std::string(line), true);
    }
    if (hierarchy == "0") unified = line;
  }
  return Cgroup(mounts.cgroups, unified);
}

Result<StepCgroups> find_step_cgroups(const Mounts& mounts, pid_t task, std::string_view step) {
  const auto own = cgroup_of_process(mounts, task);
  if (!own) return own.error();
  const std::string folder = format("step_{}", step);
  const auto start = (own->name() + "/").rfind(format("/{}/", folder));
  if (start == std::string::npos || start == 0) {
    return fail("Slurm gave this step no memory cgroup (the site needs TaskPlugin=task/cgroup)");
  }
  const Cgroup job(own->is_v1() ? mounts.cgroups + "/memory" : mounts.cgroups, own->name().substr(0, start),
                   own->is_v1());
  const Cgroup whole = job.child(folder);
  if (own->is_v1()) return StepCgroups{job, whole, whole, mounts.cgroups + "/freezer/cgroup.procs"};
  return StepCgroups{job, whole, whole.child("user"), job.path("../system/cgroup.procs")};
}

}  // namespace seval

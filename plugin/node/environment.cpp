#include "node/environment.hpp"

#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/text.hpp"
#include "node/system.hpp"

namespace seval {
namespace {

constexpr const char* nvidia_control = "/dev/nvidiactl";
constexpr const char* amd_control = "/dev/kfd";

Count threads_per_core() {
  const auto mask = read_file("/sys/devices/system/cpu/cpu0/topology/thread_siblings", 4096).value_or("");
  int threads = 0;
  for (const char digit : mask) {
    const auto bits = std::string_view("0123456789abcdef").find(digit);
    if (bits != std::string_view::npos) threads += std::popcount(bits);
  }
  return static_cast<Count>(std::max(threads, 1));
}

// access() obeys the job's device filter, and unlike open() does not wake the GPU.
Count count_usable_devices(const char* control_device, const std::string& folder, std::string_view prefix) {
  if (access(control_device, F_OK) != 0) return 0;
  Count usable = 0;
  for (const auto& name : list_folder(folder).value_or({})) {
    const bool numbered = name.starts_with(prefix) && to_integer<Count>(name.substr(prefix.size()));
    if (numbered && access((folder + name).c_str(), R_OK | W_OK) == 0) ++usable;
  }
  return usable;
}

}  // namespace

Host inspect_host() {
  const auto cpus = static_cast<Count>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
  std::array<cpu_set_t, 8> allowed{};  // the kernel's limit of 8192 CPUs
  const bool known = sched_getaffinity(0, sizeof allowed, allowed.data()) == 0;
  return {.cpus = cpus,
          .cores = std::max<Count>(cpus / threads_per_core(), 1),
          .allowed_cpus = known ? static_cast<Count>(CPU_COUNT_S(sizeof allowed, allowed.data())) : cpus};
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

bool node_has_gpus() { return access(nvidia_control, F_OK) == 0 || access(amd_control, F_OK) == 0; }

Count count_visible_gpus(const Variables& variables, Count allocated) {
  if (const auto listed = count_listed_gpus(variables)) return *listed;
  const Count present = count_usable_devices(nvidia_control, "/dev/", "nvidia") +
                        count_usable_devices(amd_control, "/dev/dri/", "renderD");
  return present > 0 ? present : allocated;
}

Variables own_variables() { return Variables(environ); }

void patch_own_variables(const Patch& patch) {
  for (const auto& [name, value] : patch) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
}

}  // namespace seval

#include "node/devices.hpp"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "node/environment.hpp"

namespace seval {
namespace {

constexpr std::uint32_t most_filters = 64;  // the kernel's limit for one cgroup

template <class Fill>
long call_bpf(bpf_cmd command, Fill fill) {
  bpf_attr request;  // NOLINT(*-member-init): the kernel wants every unused byte to be zero
  std::memset(&request, 0, sizeof request);
  fill(request);
  return syscall(SYS_bpf, command, &request, sizeof request);
}

// Its own and its ancestors'.
Result<std::vector<std::uint32_t>> filters_binding(const Fd& cgroup) {
  std::vector<std::uint32_t> ids(most_filters);
  const long queried = call_bpf(BPF_PROG_QUERY, [&](bpf_attr& request) {
    request.query.target_fd = static_cast<std::uint32_t>(cgroup.get());
    request.query.attach_type = BPF_CGROUP_DEVICE;
    request.query.query_flags = BPF_F_QUERY_EFFECTIVE;
    request.query.prog_ids = reinterpret_cast<std::uintptr_t>(ids.data());
    request.query.prog_cnt = most_filters;
  });
  // In a user namespace the kernel does not tell.
  if (queried != 0 && errno == EPERM && node_has_gpus()) return system_error("read the step's device filter");
  std::erase(ids, 0);
  return ids;
}

bool attach_filter(std::uint32_t id, const Fd& cgroup) {
  const Fd filter(static_cast<int>(call_bpf(BPF_PROG_GET_FD_BY_ID, [id](bpf_attr& request) { request.prog_id = id; })));
  return filter && call_bpf(BPF_PROG_ATTACH, [&](bpf_attr& request) {
                     request.target_fd = static_cast<std::uint32_t>(cgroup.get());
                     request.attach_bpf_fd = static_cast<std::uint32_t>(filter.get());
                     request.attach_type = BPF_CGROUP_DEVICE;
                     request.attach_flags = BPF_F_ALLOW_MULTI;  // a container may add its own, but not replace ours
                   }) == 0;
}

}  // namespace

Status copy_device_filters(const Cgroup& from, const Cgroup& to) {
  const auto source = open_file(from.path(""), O_DIRECTORY);
  const auto target = open_file(to.path(""), O_DIRECTORY);
  if (!source || !target) return source ? target.error() : source.error();
  const auto wanted = filters_binding(*source);
  if (!wanted) return wanted.error();
  if (*wanted == filters_binding(*target).value_or({})) return {};
  const bool attached = std::ranges::all_of(*wanted, [&](std::uint32_t id) { return attach_filter(id, *target); });
  return attached ? Status{} : system_error("keep the command to the step's devices");
}

}  // namespace seval

#include "core/record.hpp"

#include <algorithm>

namespace seval {
namespace {

// Cluster and node names come from slurm.conf, but a path should not depend on that.
std::string path_component(std::string_view name) {
  std::string component(name);
  std::replace(component.begin(), component.end(), '/', '_');
  return component.empty() || component.starts_with('.') ? "_" + component : component;
}

}  // namespace

Result<std::string> parse_phase(std::string_view text) {
  return parse_label(equal_ignoring_case(text, teardown_phase) ? teardown_phase : text);
}

std::string record_root(std::string_view record_dir, std::string_view home, Count uid) {
  return record_dir.empty() ? format("{}/.local/state/seval", home) : format("{}/{}", record_dir, uid);
}

std::string job_folder(std::string_view cluster, Count job) {
  return format("{}/{}/{}", path_component(cluster), job / 1000, job);
}

std::string attempt_folder(const BeginEvent& begin) {
  return format("{}/{}-{}", job_folder(begin.cluster, begin.job), begin.job_started, begin.attempt);
}

std::string step_file_name(const BeginEvent& begin) { return path_component(begin.step + "." + begin.node); }

std::string describe_oom(const OomEvent& oom) {
  std::string whose = oom.scope == OomScope::node || oom.limit == 0
                          ? format("the {}'s memory", name_of(oom.scope))
                          : format("the {}'s limit of {}", name_of(oom.scope), format_size(oom.limit));
  if (oom.scope == OomScope::node) return whose;
  return format("{}, filled by {}", whose, oom.filled_by_shared_memory() ? "/dev/shm" : "processes");
}

}  // namespace seval

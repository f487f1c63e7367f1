#include "seval/report/pruning.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "core/text.hpp"
#include "node/system.hpp"

namespace seval {
namespace {

// An open folder. Working from descriptors keeps a link that appears meanwhile from leading elsewhere.
struct OpenFolder {
  Fd descriptor{};
  std::vector<std::string> names{};

  OpenFolder(int parent, const std::string& name, int flags = O_NOFOLLOW) {
    if (assign(descriptor, open_file(name, O_RDONLY | O_DIRECTORY | flags, 0, parent))) {
      names = list_folder(".", descriptor.get()).value_or({});
    }
  }
  int get() const { return descriptor.get(); }
};

bool is_older(int folder, const std::string& name, Seconds before, mode_t type) {
  struct stat about {};
  return fstatat(folder, name.c_str(), &about, AT_SYMLINK_NOFOLLOW) == 0 && (about.st_mode & S_IFMT) == type &&
         about.st_mtime < before;
}

bool is_record_folder(std::string_view name) {
  return name == "tasks" || (to_integer<Seconds>(take_until(name, '-')) && to_integer<Count>(name));
}

bool is_old_job(const OpenFolder& job, Seconds before) {
  return std::ranges::all_of(job.names, [&](const std::string& name) {
    if (!is_record_folder(name) || !is_older(job.get(), name, before, S_IFDIR)) return false;
    const OpenFolder attempt(job.get(), name);
    return std::ranges::all_of(attempt.names,
                               [&](const auto& file) { return is_older(attempt.get(), file, before, S_IFREG); });
  });
}

bool remove_job(int parent, const std::string& name, const OpenFolder& job) {
  for (const std::string& folder : job.names) {
    const OpenFolder attempt(job.get(), folder);
    for (const std::string& file : attempt.names) {
      if (unlinkat(attempt.get(), file.c_str(), 0) != 0) return false;
    }
    if (unlinkat(job.get(), folder.c_str(), AT_REMOVEDIR) != 0) return false;
  }
  return unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0;
}

}  // namespace

Pruned prune_records(const std::string& root, Seconds before, const std::vector<Count>& spared, bool dry_run) {
  Pruned pruned;
  const OpenFolder top(AT_FDCWD, root, 0);
  if (!top.descriptor && errno != ENOENT) pruned.errors.push_back(system_error("open", root).message);
  for (const std::string& cluster_name : top.names) {
    const OpenFolder cluster(top.get(), cluster_name);
    for (const std::string& group_name : cluster.names) {
      const auto thousands = to_integer<Count>(group_name);
      if (!thousands) continue;
      const OpenFolder group(cluster.get(), group_name);
      const Count before_group = pruned.jobs;
      for (const std::string& name : group.names) {
        const auto id = to_integer<Count>(name);
        if (!id || *id / 1000 != *thousands || std::ranges::binary_search(spared, *id)) continue;
        if (!is_older(group.get(), name, before, S_IFDIR)) continue;
        const OpenFolder job(group.get(), name);
        if (!is_old_job(job, before)) continue;
        if (dry_run || remove_job(group.get(), name, job)) {
          ++pruned.jobs;
        } else {
          pruned.errors.push_back(
              system_error("delete", format("{}/{}/{}/{}", root, cluster_name, group_name, name)).message);
        }
      }
      if (!dry_run && pruned.jobs > before_group)
        unlinkat(cluster.get(), group_name.c_str(), AT_REMOVEDIR);  // if empty
    }
  }
  return pruned;
}

}  // namespace seval

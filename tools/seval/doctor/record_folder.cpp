#include "seval/doctor/record_folder.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cstdlib>

#include "core/record.hpp"
#include "node/system.hpp"

namespace seval {
namespace {

// A real write, since permissions say nothing of a quota or a full disk.
Status try_writing_in(const std::string& folder) {
  std::string path = folder + "/.seval-doctor.XXXXXX";
  const Fd file(mkstemp(path.data()));
  if (!file) return system_error("write in", folder);
  const bool written = write(file.get(), "\n", 1) == 1 && fsync(file.get()) == 0;
  auto outcome = written ? Status() : system_error("write in", folder);
  unlink(path.c_str());
  return outcome;
}

// The plugin, as root, makes each user's folder in a record_dir that only root can write to.
bool root_makes_folders_in(const std::string& folder, const struct stat& status) {
  struct statvfs system {};
  return S_ISDIR(status.st_mode) && status.st_uid == 0 && (status.st_mode & 022U) == 0 &&
         statvfs(folder.c_str(), &system) == 0 && (system.f_flag & ST_RDONLY) == 0 && access(folder.c_str(), X_OK) == 0;
}

}  // namespace

Result<std::string> try_record_folder(const std::string& record_dir, const std::string& home) {
  const std::string root = record_root(record_dir, home, getuid());
  const std::string& top = record_dir.empty() ? home : record_dir;  // which the plugin never makes
  std::string folder = root;
  struct stat status {};
  while (stat(folder.c_str(), &status) != 0) {
    if (errno != ENOENT || folder.size() <= top.size()) return system_error("reach", folder);
    folder.resize(folder.rfind('/'));
  }
  if (folder == root && status.st_uid != getuid()) return fail("{} belongs to another user", root);
  if (folder == record_dir && root_makes_folders_in(folder, status)) return root;
  const auto written = try_writing_in(folder);
  return written ? Result(root) : written.error();
}

}  // namespace seval

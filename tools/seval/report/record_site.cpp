#include "seval/report/record_site.hpp"

#include "core/record.hpp"
#include "node/system.hpp"
#include "seval/live_site.hpp"

namespace seval {

namespace {

// A static program cannot use the system's user database itself.
std::string home_of(Count uid) {
  const Finished entry = run_program({.command = {"getent", "passwd", std::to_string(uid)}}).value_or({});
  const auto fields = split(entry.output, ':');
  return fields.size() == 7 ? std::string(fields[5]) : "";
}

}  // namespace

std::string RecordSite::root() const { return record_root(record_dir, variable("HOME"), getuid()); }

Result<std::string> RecordSite::root_with(std::string& wanted_cluster, Count job, std::optional<Count> owner) const {
  const Count uid = getuid() == 0 ? owner.value_or(0) : getuid();
  std::string path = record_root(record_dir, variable("HOME"), uid);
  // The plugin writes to the account's home, and CI often points HOME elsewhere.
  if (record_dir.empty() && (uid != getuid() || access(path.c_str(), F_OK) != 0)) {
    const auto [home, is_new] = homes.try_emplace(uid);
    if (is_new) home->second = home_of(uid);
    if (!home->second.empty()) path = record_root("", home->second, uid);
  }
  if (wanted_cluster.empty()) wanted_cluster = cluster;
  if (!wanted_cluster.empty()) return path;
  // Clusters may share a home folder.
  for (const std::string& name : list_folder(path).value_or({})) {
    if (access((path + "/" + job_folder(name, job)).c_str(), F_OK) != 0) continue;
    if (!wanted_cluster.empty()) {
      return fail("the clusters {} and {} both have a job {}; name one, as in '{};{}'", quote(wanted_cluster),
                  quote(name), job, job, printable(name));
    }
    wanted_cluster = name;
  }
  return path;
}

RecordSite find_record_site() {
  const auto site = read_live_site(find_slurm_conf());
  RecordSite found{settings_of(site.get()).record_dir};
  if (site) found.cluster = lowercase(site->slurm.settings.text("ClusterName"));  // as Slurm takes it
  if (const auto chosen = variable("SEVAL_RECORD_DIR"); !chosen.empty()) found.record_dir = chosen;
  return found;
}

}  // namespace seval

#include "seval/report/record_site.hpp"

#include "core/record.hpp"
#include "node/system.hpp"
#include "seval/live_site.hpp"

namespace seval {

std::string RecordSite::root(std::optional<Count> owner) const {
  return record_root(record_dir, variable("HOME"), getuid() == 0 ? owner.value_or(0) : getuid());
}

Result<std::string> RecordSite::root_with(std::string& wanted_cluster, Count job, std::optional<Count> owner) const {
  const std::string path = root(owner);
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

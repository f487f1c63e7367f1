#include "seval/lint/file_kind.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "seval/readers/conf_keys.hpp"

namespace seval {
namespace {

bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

FileKind kind_by_name(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (ends_with_any(name, {".yaml", ".yml"})) return FileKind::yaml;
  if (ends_with_any(name, {".sh", ".bash", ".sbatch", ".slurm", ".job"})) return FileKind::script;
  if (has("plugstack") && has(".conf")) return FileKind::plugstack;
  if (has("cgroup.conf")) return FileKind::cgroup_conf;
  if (name == "slurm.conf") return FileKind::slurm_conf;
  return FileKind::unknown;
}

// Goes by the first line that is not blank or a comment.
FileKind kind_by_line(std::string_view line, const std::string& lower_text) {
  const std::string word = lowercase(line.substr(0, line.find_first_of(" \t=")));
  const auto has = [&](std::string_view part) { return lower_text.find(part) != std::string::npos; };
  if (line.starts_with('-') || line.starts_with('{') || line.starts_with('[') || word.ends_with(':')) {
    return FileKind::yaml;
  }
  if (has("clustername") && (has("slurmctldhost") || has("controlmachine"))) return FileKind::slurm_conf;
  if (word == "required" || word == "optional" || word == "include") {
    return has(".so") || (word == "include" && line.find('*') != std::string_view::npos) ? FileKind::plugstack
                                                                                         : FileKind::unknown;
  }
  if (line.find('=') == std::string_view::npos) return FileKind::unknown;
  if (find_conf_key(Section::cgroup, word) != nullptr) return FileKind::cgroup_conf;
  return find_conf_key(Section::slurm, word) != nullptr ? FileKind::slurm_include : FileKind::unknown;
}

}  // namespace

FileKind kind_of(const Source& source) {
  const std::string name = lowercase(base_name(source.path()));
  if (const FileKind kind = kind_by_name(name); kind != FileKind::unknown) return kind;
  // These share keys with slurm.conf.
  if (ends_with_any(name, {"gres.conf", "slurmdbd.conf", "job_container.conf", "helpers.conf"}))
    return FileKind::unknown;
  if (source.text().starts_with("#!")) return FileKind::script;
  for (std::size_t number = 1; number <= source.line_count(); ++number) {
    std::string_view line = trim(source.line(number));
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    if (line.starts_with("#SBATCH")) return FileKind::script;
    if (line.empty() || line.starts_with('#')) continue;
    const FileKind kind = kind_by_line(line, lowercase(source.text()));
    return kind == FileKind::unknown && source.text().find("\n#SBATCH") != std::string::npos ? FileKind::script : kind;
  }
  return name.ends_with(".conf") ? FileKind::plugstack : FileKind::unknown;  // all comments, so valid as any kind
}

}  // namespace seval

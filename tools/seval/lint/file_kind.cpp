#include "seval/lint/file_kind.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "seval/readers/conf_keys.hpp"

namespace seval {
namespace {

bool ends_with_any(std::string_view name, std::string_view endings) {
  return std::ranges::any_of(split(endings, ' '), [&](std::string_view ending) { return name.ends_with(ending); });
}

FileKind kind_by_name(std::string_view name) {
  if (ends_with_any(name, ".yaml .yml")) return FileKind::yaml;
  if (ends_with_any(name, ".sh .bash .sbatch .slurm .job")) return FileKind::script;
  if (mentions(name, "plugstack") && mentions(name, ".conf")) return FileKind::plugstack;
  if (mentions(name, "cgroup.conf")) return FileKind::cgroup_conf;
  if (name == "slurm.conf") return FileKind::slurm_conf;
  return FileKind::unknown;
}

// Goes by the first line that is not blank or a comment.
FileKind kind_by_line(std::string_view line, const std::string& lower_text) {
  const std::string word = lowercase(line.substr(0, line.find_first_of(" \t=")));
  if (line.starts_with('-') || line.starts_with('{') || line.starts_with('[') || word.ends_with(':')) {
    return FileKind::yaml;
  }
  if (mentions(lower_text, "clustername") && mentions_any(lower_text, "slurmctldhost controlmachine"))
    return FileKind::slurm_conf;
  if (is_among(word, "required optional include")) {
    return mentions(lower_text, ".so") || (word == "include" && mentions(line, '*')) ? FileKind::plugstack
                                                                                     : FileKind::unknown;
  }
  if (!mentions(line, '=')) return FileKind::unknown;
  if (find_conf_key(Section::cgroup, word) != nullptr) return FileKind::cgroup_conf;
  return find_conf_key(Section::slurm, word) != nullptr ? FileKind::slurm_include : FileKind::unknown;
}

}  // namespace

FileKind kind_of(const Source& source) {
  const std::string name = lowercase(base_name(source.path()));
  if (const FileKind kind = kind_by_name(name); kind != FileKind::unknown) return kind;
  // These share keys with slurm.conf.
  if (ends_with_any(name, "gres.conf slurmdbd.conf job_container.conf helpers.conf")) return FileKind::unknown;
  if (source.text().starts_with("#!")) return FileKind::script;
  for (std::size_t number = 1; number <= source.line_count(); ++number) {
    const std::string_view line = trim(without_byte_order_mark(source.line(number)));
    if (line.starts_with("#SBATCH")) return FileKind::script;
    if (line.empty() || line.starts_with('#')) continue;
    const FileKind kind = kind_by_line(line, lowercase(source.text()));
    return kind == FileKind::unknown && mentions(source.text(), "\n#SBATCH") ? FileKind::script : kind;
  }
  return name.ends_with(".conf") ? FileKind::plugstack : FileKind::unknown;  // all comments, so valid as any kind
}

}  // namespace seval

#include "seval/lint/lint.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "core/text.hpp"
#include "node/system.hpp"
#include "seval/lint/file_kind.hpp"
#include "seval/lint/ignores.hpp"
#include "seval/lint/script_rules.hpp"
#include "seval/lint/site_rules.hpp"
#include "seval/lint/yaml_rules.hpp"
#include "seval/readers/includes.hpp"

namespace seval {
namespace {

namespace fs = std::filesystem;

class Linter {
 public:
  explicit Linter(const LintOptions& options) : options_(&options), findings_(options.releases) {
    if (options.site.empty()) return;
    const std::string path =
        folder_exists(options.site) ? (fs::path(options.site) / "slurm.conf").native() : options.site;
    Findings not_reported(options.releases);
    if (const SourcePtr source = findings_.read(path)) named_site_ = read_site(source, not_reported);
    if (!named_site_ || (named_site_->slurm.complete && !named_site_->partitions.empty())) return;
    findings_.add(Rule::not_checked, place_of_path(path),
                  "the site has no partition or cannot be read whole, so whether jobs fit it is not checked",
                  "lint the site itself to see why");
  }

  void lint_path(const std::string& path) {
    if (folder_exists(path)) {
      found_ours_ = false;
      lint_folder(path, named_site_.get());
      if (found_ours_) return;
      findings_.add(Rule::not_checked, place_of_path(path), "this folder has no file of a kind that the linter knows",
                    "name a site's folder, a batch script, or an evaluator or suite file");
    } else if (base_name(path) == "cgroup.conf" && file_exists(beside(path, "slurm.conf"))) {
      lint_path(beside(path, "slurm.conf"));
    } else if (options_->skip_unknown) {
      lint_if_ours(path, named_site_.get());
    } else if (const SourcePtr source = findings_.read(path)) {
      lint_file(source);
    }
  }

  void lint_file(const SourcePtr& source) { lint_as(kind_of(*source), source, named_site_.get()); }

  std::vector<Finding> finish() {
    std::vector<Finding> kept;
    for (const Finding& finding : findings_.list()) {
      if (std::ranges::count(options_->ignored, finding.rule) == 0 && !ignores_.hides(finding)) kept.push_back(finding);
    }
    // A file that is included twice, or a YAML anchor that is used twice, gives the same finding twice.
    const auto key = [](const Finding& one) {
      return std::tie(one.place.source->path(), one.place.line, one.place.column, one.rule, one.message);
    };
    std::ranges::sort(kept, {}, key);
    kept.erase(std::ranges::unique(kept, {}, key).begin(), kept.end());
    return kept;
  }

 private:
  void lint_folder(const fs::path& folder, const Site* site) {
    std::unique_ptr<Site> own_site;
    if (file_exists(folder / "slurm.conf")) {
      if (const SourcePtr source = findings_.read(folder / "slurm.conf")) own_site = lint_site(source, true, false);
      if (!named_site_) site = own_site.get();
    }
    auto names = list_folder(folder);
    if (!names) {
      return findings_.add(Rule::unreadable_file, place_of_path(folder), names.error().message,
                           "check its permissions");
    }
    std::erase_if(*names, [](const std::string& name) { return name.starts_with('.'); });
    std::ranges::sort(*names);
    std::error_code ignored;
    for (const std::string& name : *names) {
      if (fs::is_regular_file(folder / name, ignored)) lint_if_ours(folder / name, site);
    }
    for (const std::string& name : *names) {
      if (fs::is_directory(fs::symlink_status(folder / name, ignored))) lint_folder(folder / name, site);
    }
  }

  // For a file that nobody asked for by name: it may be data, a backup, or another tool's YAML.
  void lint_if_ours(const std::string& path, const Site* site) {
    constexpr std::uintmax_t largest_to_guess = 1U << 20U;
    std::error_code ignored;
    const bool known_name = kind_of(Source(path, "")) != FileKind::unknown;
    if (!known_name && fs::file_size(path, ignored) > largest_to_guess) return;
    Findings not_reported;
    const SourcePtr source = (known_name ? findings_ : not_reported).read(path);
    if (!source) return;
    const FileKind kind = kind_of(*source);
    const bool is_ours = kind == FileKind::script ? has_own_directives(source)
                         : kind == FileKind::yaml ? known_name && may_be_our_yaml(*source)
                                                  : path.ends_with(".conf") && kind != FileKind::unknown;
    if (is_ours) lint_as(kind, source, site);
  }

  void lint_as(FileKind kind, const SourcePtr& source, const Site* site) {
    found_ours_ = true;
    if (checked_.contains(real_path(source->path()))) return;
    switch (kind) {
      case FileKind::slurm_conf:
      case FileKind::slurm_include:
        lint_site(source, kind == FileKind::slurm_conf, true);
        return;
      case FileKind::cgroup_conf: {
        const Conf cgroup = read_conf(source, Section::cgroup, findings_);
        check_lone_cgroup(cgroup, findings_);
        return lint_cgroup(cgroup);
      }
      case FileKind::plugstack:
        return lint_plugstack(read_plugstack(source, findings_));
      case FileKind::script:
        check_script(source, site, findings_);
        break;
      case FileKind::yaml:
        check_yaml(source, site, findings_);
        break;
      case FileKind::unknown:
        findings_.add(Rule::unreadable_file, place_of_path(source->path()),
                      "this is not a slurm.conf, cgroup.conf, plugstack.conf, batch script or YAML file",
                      "leave it out, or pass --skip-unknown");
        break;
    }
    mark_checked({source});
  }

  std::unique_ptr<Site> lint_site(const SourcePtr& source, bool whole, bool cgroup_may_be_elsewhere) {
    std::unique_ptr<Site> site = whole ? read_site(source, findings_) : read_site_part(source, findings_);
    check_slurm_settings(*site, findings_);
    check_memory(*site, cgroup_may_be_elsewhere, findings_);
    mark_checked(site->slurm.sources);
    if (site->cgroup) lint_cgroup(*site->cgroup);
    lint_plugstack(site->plugstack);
    return site;
  }

  void lint_cgroup(const Conf& cgroup) {
    check_cgroup_settings(cgroup, findings_);
    mark_checked(cgroup.sources);
  }

  void lint_plugstack(const Plugstack& plugstack) {
    check_plugins(plugstack, findings_);
    mark_checked(plugstack.sources);
  }

  void mark_checked(const std::vector<SourcePtr>& sources) {
    for (const SourcePtr& source : sources) {
      checked_.insert(real_path(source->path()));
      ignores_.read(source, findings_);
    }
  }

  const LintOptions* options_;
  Findings findings_;
  Ignores ignores_;
  std::unique_ptr<Site> named_site_;
  std::set<std::string> checked_;
  bool found_ours_ = false;  // in the folder that was named last
};

}  // namespace

std::vector<Finding> lint_paths(std::span<const std::string> paths, const LintOptions& options) {
  Linter linter(options);
  for (const std::string& path : paths) linter.lint_path(path);
  return linter.finish();
}

std::vector<Finding> lint_source(const SourcePtr& source, const LintOptions& options) {
  Linter linter(options);
  linter.lint_file(source);
  return linter.finish();
}

std::size_t count_findings(std::span<const Finding> findings, Severity severity) {
  return static_cast<std::size_t>(std::ranges::count(findings, severity, &Finding::severity));
}

}  // namespace seval

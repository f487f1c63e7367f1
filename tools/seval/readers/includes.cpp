#include "seval/readers/includes.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "core/text.hpp"

namespace seval {
namespace {

constexpr std::size_t max_include_depth = 32;
constexpr std::size_t max_included_files = 20'000;

}  // namespace

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

Includes::Includes(const SourcePtr& top, Findings& findings)
    : findings_(&findings), sources_{top}, open_{real_path(top->path())}, bytes_(top->text().size()) {}

std::string Includes::locate(const std::string& path) const {
  const std::string& top = sources_.front()->path();
  for (const std::string_view folder : {"/etc/slurm/", "/etc/slurm-llnl/"}) {
    if (!path.starts_with(folder)) continue;
    const std::string_view rest = std::string_view(path).substr(folder.size());
    if (file_exists(beside(top, rest.substr(0, rest.find('/'))))) return beside(top, rest);
  }
  return path;
}

void Includes::follow(const Place& from, const std::string& path, const Reader& read) {
  if (stopped_) return;
  const auto stop = [&](Rule rule, const std::string& message, const char* fix) {
    findings_->add(rule, from, message, fix);
    stopped_ = true;
    complete_ = false;
  };
  const std::string real = real_path(path);
  if (std::ranges::count(open_, real) > 0) {
    return stop(Rule::include_loop, format("include loop: {} is already being read", quote(path)), "remove this line");
  }
  if (open_.size() > max_include_depth) {
    return stop(Rule::input_limit, format("includes are nested deeper than the limit of {}", max_include_depth),
                "include the files from the top one");
  }
  if (sources_.size() > max_included_files) {
    return stop(Rule::input_limit, format("more files are included than the limit of {}", max_included_files),
                "join some of them");
  }
  if (!file_exists(path)) {
    findings_->add(Rule::not_checked, from,
                   format("{} is not here, so the rules that need the whole configuration are left out", quote(path)),
                   "lint where the file exists: Slurm does not start without it");
    return mark_incomplete();
  }
  const SourcePtr source = findings_->read(path);
  if (!source) return mark_incomplete();
  bytes_ += source->text().size();
  if (bytes_ > max_source_bytes) {
    return stop(Rule::input_limit, "with its includes, the file is larger than the limit of 16 MiB",
                "make the files smaller");
  }
  sources_.push_back(source);
  open_.push_back(real);
  read(source);
  open_.pop_back();
}

}  // namespace seval

// Every reader and rule of the linter. The first byte picks the kind of file.
#include "seval/lint/lint.hpp"

#include "core/text.hpp"
#include "fuzz.hpp"
#include "seval/lint/script_rules.hpp"

namespace seval {
namespace {

// Includes, PlugStackConfig and --eval-config would read this host's files, so runs could not be repeated.
bool may_name_a_file(std::string_view input) {
  std::string letters = lowercase(input);
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters.find("include") != std::string::npos || letters.find("stackconfig") != std::string::npos ||
         letters.find("evalcon") != std::string::npos;
}

}  // namespace

void fuzz(std::string_view input) {
  constexpr std::array names{"slurm.conf", "cgroup.conf", "plugstack.conf", "job.sh", "file.yaml", "unknown"};
  if (input.empty() || may_name_a_file(input)) return;
  const std::size_t kind = static_cast<unsigned char>(input[0]) % names.size();  // '0' is the first
  const SourcePtr source = make_source(format("/nonexistent/{}", names.at(kind)), std::string(input.substr(1)));
  const std::vector<Finding> findings = lint_source(source, {});
  for (const LintFormat style : {LintFormat::text, LintFormat::github}) {
    require(format_findings(findings, style).find_first_of("\r\x1b") == std::string::npos);
  }
  // Directives are comments to slurm.conf, so one text can be both a job and the site that it must fit.
  Findings unread;
  if (kind == 0) check_script(source, read_site(source, unread).get(), unread);
}

}  // namespace seval

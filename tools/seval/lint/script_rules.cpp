#include "seval/lint/script_rules.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "seval/lint/job_rules.hpp"

namespace seval {
namespace {

bool is_shell_script(const Source& source) {
  const std::string_view first = trim(source.line(1));
  return !first.starts_with("#!") ||
         std::ranges::any_of(split(first.substr(2), ' '), [](std::string_view word) { return word.ends_with("sh"); });
}

// The lines after `first_command` that have a directive in a real comment, not in a string or here-document.
std::vector<Place> late_directives(const SourcePtr& source, const ShellScript& script, std::size_t first_command) {
  std::vector<Place> places;
  if (first_command == 0) return places;
  // The strings of other languages are not understood, so stop at the first one that may span lines.
  const std::string_view text = source->text();
  const std::size_t end = is_shell_script(*source)
                              ? text.size()
                              : std::min({text.find(R"(""")"), text.find("'''"), text.find("<<"), text.size()});
  for (const std::size_t offset : script.comments) {
    if (offset >= end || !text.substr(offset).starts_with("#SBATCH")) continue;
    const Place place = place_at(source, offset);
    const std::string_view line = source->line(place.line);
    const bool starts_line = line.find_first_not_of(c_spaces) + 1 == place.column;
    if (place.line > first_command && starts_line && trim(line.substr(place.column + 6)).starts_with('-')) {
      places.push_back(place);
    }
  }
  return places;
}

void check_scratch(const SourcePtr& source, const ShellScript& script, Findings& findings) {
  for (const ShellCommand& command : script.commands) {
    for (const ShellWord& word : command.words) {
      if (!mentions(word.text, "=/dev/shm") || word.text.starts_with('-')) continue;
      return findings.add(Rule::shm_counts_as_memory, place_at(source, word.offset),
                          "files in /dev/shm count against the job's memory limit",
                          "allow for them in --mem, or use a disk");
    }
  }
}

}  // namespace

bool has_own_directives(const SourcePtr& source) {
  if (!mentions(source->text(), "#SBATCH")) return false;
  Findings not_reported;
  const Directives directives = read_directives(source, not_reported);
  return !directives.components.front().empty() ||
         std::ranges::any_of(not_reported.list(),
                             [](const Finding& one) { return one.rule != Rule::script_refused; }) ||
         (source->text().starts_with("#!") &&
          !late_directives(source, scan_shell(source->text()), directives.first_command).empty());
}

void check_script(const SourcePtr& source, const Site* site, Findings& findings) {
  const Directives directives = read_directives(source, findings);
  const ShellScript script = scan_shell(source->text());
  if (script.cut_short) {
    findings.add(Rule::input_limit, {source}, format("the script has more words than the limit of {}", max_shell_words),
                 "move most of it to a file that it runs");
  }
  for (const Place& place : late_directives(source, script, directives.first_command)) {
    findings.add(
        Rule::late_directive, place,
        format("sbatch ignores this directive: it stops reading at the command on line {}", directives.first_command),
        "move it above that line");
  }
  const bool is_heterogeneous = directives.components.size() > 1;
  std::optional<SlurmOption> memory;  // sbatch carries --mem over to later components, unlike --mem-per-cpu
  for (const std::vector<PlacedWord>& words : directives.components) {
    SlurmOptions options = read_slurm_options(words, Program::sbatch, has_other_plugins(site), findings);
    if (memory && !options.has("mem")) options.all.insert(options.all.begin(), *memory);
    if (options.has("mem")) memory = *options.find("mem");
    check_job_options(options, findings);
    if (is_heterogeneous) refuse_pool_options(options, findings);
    check_job(options, nullptr, site, findings);
    if (is_heterogeneous || !is_shell_script(*source)) continue;
    check_warning_signal(script, options, findings);
    check_steps(source, script, options, findings);
    check_scratch(source, script, findings);
  }
}

}  // namespace seval

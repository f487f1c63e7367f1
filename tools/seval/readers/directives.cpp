#include "seval/readers/directives.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "core/units.hpp"

namespace seval {
namespace {

constexpr std::size_t max_directive_bytes = std::size_t{256} << 10U;
constexpr std::size_t max_components = 128;

void check_script_bytes(const SourcePtr& source, Findings& findings) {
  const std::string& text = source->text();
  const auto refuse = [&](std::size_t offset, std::string_view what, const char* fix) {
    findings.add(Rule::script_refused, place_at(source, offset), format("sbatch refuses a script {}", what), fix);
  };
  if (text.find_first_not_of(c_spaces) == std::string::npos) {
    refuse(0, "that is empty", "start it with #!/bin/bash");
  } else if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
    refuse(nul, "that holds a NUL byte, as UTF-16 does", "save it as UTF-8 with no byte order mark");
  } else if (text.starts_with(byte_order_mark)) {
    refuse(0, "that starts with a byte order mark", "save it as UTF-8 with no byte order mark");
  } else if (!text.starts_with("#!")) {
    refuse(0, "that does not start with #!", "make #!/bin/bash the very first line");
  }
  if (const std::size_t dos = text.find("\r\n"); dos != std::string::npos) {
    refuse(dos, "with DOS line ends", "convert it with dos2unix");
  }
}

// Such as an indented "#SBATCH --mem=1G", or "#SBTACH --mem=1G". "##SBATCH", "#-SBATCH", "#xSBATCH" and "# SBATCH" are
// off on purpose.
void check_near_directive(const Place& place, std::string_view line, Findings& findings) {
  const std::string_view text = trim(line);
  const std::string_view marker = leading_word(text);
  const std::string_view rest = trim(text.substr(marker.size()));
  const bool turned_off =
      marker.starts_with("##") || (marker.size() > 7 && marker.ends_with("SBATCH") && marker[1] != 'S');
  if (!rest.starts_with('-') || turned_off || marker == "sbatch") return;
  constexpr std::array<std::string_view, 1> right{"#SBATCH"};
  if (!nearest(marker, right) || (marker != "SBATCH" && !marker.starts_with('#'))) return;
  // "#sbatch --array=1-3 job.sh" is a note on how to submit.
  const std::string_view last = rest.substr(rest.find_last_of(c_spaces) + 1);
  if (marker == "#sbatch" && !last.starts_with('-') && mentions(last, '.')) return;
  const bool indented = marker == "#SBATCH";
  findings.add(Rule::directive_ignored, {place.source, place.line, line.find(marker) + 1},
               indented ? "sbatch ignores an indented directive" : format("sbatch ignores {}", quote(marker)),
               "write #SBATCH in the first column, or ##SBATCH to turn the line off");
}

// `place` is a line that is no directive itself.
void check_continued_directive(const Place& place, Findings& findings) {
  const std::string_view before = trim(place.source->line(place.line - 1));
  const std::string_view line = place.source->line(place.line);
  const std::size_t first = line.find_first_not_of("# \t");
  if (!before.starts_with("#SBATCH") || !before.ends_with('\\') || first == std::string_view::npos ||
      line[first] != '-')
    return;
  findings.add(Rule::directive_ignored, {place.source, place.line, first + 1},
               "sbatch ignores these options: a backslash does not continue a directive",
               "start this line with #SBATCH too");
}

// Reads from `at` to the end of a word. Empty where sbatch stops reading the line.
std::string take_directive_word(std::string_view line, std::size_t& at, const Place& place, Findings& findings) {
  std::string word;
  char quote = '\0';
  // From 24.05 on, a backslash keeps a space in the word.
  const bool escapes_space = findings.target().overlaps(since(2405));
  for (; at < line.size() && (quote != '\0' || (!mentions(c_spaces, line[at]) && line[at] != '#')); ++at) {
    if (line[at] == '\\') {
      if (++at == line.size()) break;
      if (quote == '\0' && mentions(c_spaces, line[at]) && (!escapes_space || line[at] != ' ')) break;
      word += line[at];
    } else if (quote == '\0' ? line[at] == '"' || line[at] == '\'' : line[at] == quote) {
      quote = quote == '\0' ? line[at] : '\0';
    } else {
      word += line[at];
    }
  }
  if (quote != '\0') {
    findings.add(Rule::directive_syntax, place, "sbatch refuses a quote that is not closed on its line",
                 "close it, or put a backslash before it");
  }
  return word;
}

bool is_component_separator(std::string_view text) { return is_among(lowercase(leading_word(text)), "hetjob packjob"); }

void read_directive(const Place& start, std::size_t at, Directives& directives, Findings& findings) {
  const std::string_view line = start.source->line(start.line);
  if (is_component_separator(trim(line.substr(at)))) directives.components.emplace_back();
  while ((at = line.find_first_not_of(c_spaces, at)) != std::string_view::npos) {
    const Place place{start.source, start.line, at + 1};
    if (line[at] == ':') {
      return findings.add(Rule::directive_syntax, place, "sbatch refuses a word that starts with ':'",
                          "remove it; '#SBATCH hetjob' starts a new component");
    }
    const bool separator = is_component_separator(line.substr(at, 8));
    std::string word = take_directive_word(line, at, place, findings);
    if (word.empty() || separator) {
      const std::string_view rest = trim(line.substr(at));
      if (rest.empty() || rest.starts_with('#')) return;
      return findings.add(Rule::directive_ignored, place,
                          format("sbatch ignores the rest of the line after {}", separator ? word : "an empty word"),
                          "move the rest to a line of its own");
    }
    directives.components.back().push_back({std::move(word), place});
  }
}

}  // namespace

Directives read_directives(const SourcePtr& source, Findings& findings) {
  check_script_bytes(source, findings);
  Directives directives;
  std::size_t bytes = 0;
  for (std::size_t number = 1; number <= source->line_count(); ++number) {
    std::string_view line = source->line(number);
    if (line.starts_with("#SBATCH") || line.starts_with("#SLURM")) {
      bytes += line.size();
      if (bytes <= max_directive_bytes) {
        read_directive({source, number}, line.starts_with("#SLURM") ? 6 : 7, directives, findings);
        if (directives.components.size() <= max_components) continue;
      }
      findings.add(Rule::input_limit, {source, number},
                   format("the directives are past the limit of {}, or of {} components",
                          format_size(max_directive_bytes), max_components),
                   "use fewer");
      return {};
    }
    if (number == 1) line = without_byte_order_mark(line);
    check_near_directive({source, number}, line, findings);
    check_continued_directive({source, number}, findings);
    const std::size_t first = line.find_first_not_of(c_spaces);
    if (first != std::string_view::npos && line[first] != '#') {
      directives.first_command = number;
      break;
    }
  }
  return directives;
}

}  // namespace seval

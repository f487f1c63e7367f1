#include "seval/readers/plugstack.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/text.hpp"
#include "node/system.hpp"
#include "seval/readers/includes.hpp"

namespace seval {
namespace {

constexpr std::size_t max_plugstack_line = 4094;
constexpr std::size_t max_plugins = 1000;

// glob(3) would do, but it needs NSS for "~", which a static program cannot load.
std::vector<std::string> matching_paths(const std::string& pattern) {
  namespace fs = std::filesystem;
  std::vector<std::string> paths{""};
  for (const fs::path& part : fs::path(pattern)) {
    const bool wild = mentions_any(part.native(), "* ? [");
    for (const std::string& folder : std::exchange(paths, {})) {
      if (!wild && file_exists(folder / part)) paths.push_back(folder / part);
      if (!wild || paths.size() > max_plugins) continue;
      for (const std::string& name : list_folder(folder.empty() ? "." : folder).value_or({})) {
        if (fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0) paths.push_back(fs::path(folder) / name);
      }
    }
  }
  std::erase_if(paths, folder_exists);
  std::ranges::sort(paths);
  return paths;
}

class PlugstackReader {
 public:
  PlugstackReader(const SourcePtr& top, Findings& findings) : findings_(&findings), includes_(top, findings) {
    read_file(top);
    stack_.sources = includes_.sources();
  }

  Plugstack take() { return std::move(stack_); }

 private:
  void read_file(const SourcePtr& source) {
    for (std::size_t number = 1; number <= source->line_count() && !findings_->full(source); ++number) {
      const std::string_view line = source->line(number).substr(0, source->line(number).find('#'));
      if (line.size() > max_plugstack_line) {
        findings_->add(Rule::plugstack_line_skipped, {source, number, max_plugstack_line, 0},
                       format("Slurm cuts a line after {} bytes", max_plugstack_line), "shorten it");
        continue;
      }
      std::vector<PlacedWord> words;
      for (std::size_t at = 0; (at = line.find_first_not_of(" \t\r", at)) != std::string_view::npos;) {
        const std::string_view word = line.substr(at, line.find_first_of(" \t\r", at) - at);
        words.push_back({std::string(word), {source, number, at + 1}});
        at += word.size();
      }
      if (words.empty() || (words.size() == 1 && words[0].text == byte_order_mark)) continue;
      // Show the keyword and the path. A line with no path may be the arguments of the line before.
      const bool has_path = words.size() > 1 && words[1].text.find_first_of("/.") != std::string::npos &&
                            line.substr(0, words[1].place.column + words[1].text.size()).find('=') == std::string::npos;
      const std::size_t shown = has_path ? words[1].place.column - 1 + words[1].text.size() : 0;
      for (PlacedWord& word : words) word.place.shown = shown;
      if (++lines_ > max_plugins) {
        if (lines_ > max_plugins + 1) return;
        return findings_->add(Rule::input_limit, words[0].place,
                              format("there are more entries than the limit of {}", max_plugins), "list fewer");
      }
      // After a space, the carriage return of a DOS line end is one more argument.
      if (line.ends_with('\r')) {
        findings_->add(Rule::plugstack_literal, {source, number, line.size(), shown},
                       "Slurm keeps the carriage return of this DOS line end, in the path or an argument",
                       "convert the file with dos2unix");
      }
      read_words(words);
    }
  }

  void read_words(const std::vector<PlacedWord>& words) {
    constexpr std::array<std::string_view, 3> keywords{"required", "optional", "include"};
    const PlacedWord& keyword = words.front();
    if (std::ranges::count(keywords, keyword.text) == 0) {
      return findings_->add(
          Rule::plugstack_line_skipped, keyword.place,
          "Slurm skips this line: it does not start with required, optional or include, in lower case",
          keyword.text.starts_with(byte_order_mark)
              ? "save the file with no byte order mark"
              : suggest(keyword.text, keywords, "start it with one of them; a line cannot be continued"));
    }
    if (words.size() == 1) {
      return findings_->add(Rule::plugstack_line_skipped, keyword.place, "Slurm skips this line: it names no file",
                            "put the path on the same line");
    }
    const PlacedWord& path = words[1];
    if (path.text.find_first_of("\"'$") != std::string::npos || path.text.find_first_of("~@\\") == 0) {
      findings_->add(Rule::plugstack_literal, path.place,
                     format("Slurm looks for a file that is really named {}", quote(path.text)),
                     "write the path out, with no quotes or variables");
    }
    if (keyword.text == "include") return include(words);
    if (!mentions_any(path.text, "/ .")) {
      findings_->add(Rule::plugstack_literal, path.place,
                     "Slurm adds no .so to a plugin's name, so it finds no such file",
                     "write the whole file name, such as spank_eval.so");
    }
    stack_.plugins.push_back({keyword.text == "required", path, {words.begin() + 2, words.end()}});
  }

  void include(const std::vector<PlacedWord>& words) {
    const auto& [pattern, place] = words[1];
    if (words.size() > 2) {
      findings_->add(Rule::plugstack_line_skipped, words[2].place, "Slurm reads only the first pattern of an include",
                     "give each pattern a line of its own");
    }
    if (pattern.ends_with("/*")) {
      findings_->add(Rule::plugstack_wide_include, place, "this also loads backup copies of the files in the folder",
                     "end the pattern in *.conf");
    }
    const std::string located =
        pattern.starts_with('/') ? includes_.locate(pattern) : beside(place.source->path(), pattern);
    for (const std::string& path : matching_paths(located)) {
      includes_.follow(place, path, [this](const SourcePtr& source) { read_file(source); });
    }
  }

  Findings* findings_;
  Includes includes_;
  Plugstack stack_;
  std::size_t lines_ = 0;
};

}  // namespace

Plugstack read_plugstack(const SourcePtr& source, Findings& findings) {
  return PlugstackReader(source, findings).take();
}

}  // namespace seval

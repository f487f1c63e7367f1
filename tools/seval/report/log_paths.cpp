#include "seval/report/log_paths.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "seval/readers/directives.hpp"

namespace seval {
namespace {

// Before 24.05 accounting has no file names, but it has the command line, and that names the script.
std::vector<std::string> patterns_as_submitted(const JobKey& key, const SlurmJob& job) {
  Findings not_reported;
  const SourcePtr line = make_source("", job.submit_line);
  std::vector<PlacedWord> words;
  for (const std::string_view word : split(job.submit_line, ' ')) words.push_back({std::string(word), {line}});
  if (words.empty() || base_name(words[0].text) != "sbatch") return {};
  words.erase(words.begin());
  SlurmOptions in_script;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string path = beside(job.work_dir + "/", word->text);
    struct stat about {};
    const SourcePtr script =
        stat(path.c_str(), &about) == 0 && S_ISREG(about.st_mode) ? not_reported.read(path) : nullptr;
    if (!script || !script->text().starts_with("#!")) continue;
    in_script =
        read_slurm_options(read_directives(script, not_reported).components[0], Program::sbatch, true, not_reported);
    words.erase(word, words.end());
    break;
  }
  const SlurmOptions typed = read_slurm_options(words, Program::sbatch, true, not_reported);
  const auto chosen = [&](std::string_view name) { return (typed.has(name) ? typed : in_script).text(name); };
  std::vector patterns{chosen("output"), chosen("error")};
  if (patterns[0].empty()) patterns[0] = key.task ? "slurm-%A_%a.out" : "slurm-%j.out";
  return patterns;
}

}  // namespace

std::string expand_log_pattern(std::string_view pattern, const JobKey& key, const SlurmJob& job) {
  std::string path;
  const bool is_literal = pattern.find('\\') != std::string_view::npos;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::size_t letter = pattern.find_first_not_of("0123456789", at + 1);
    if (is_literal || pattern[at] != '%' || letter == std::string_view::npos) {
      if (pattern[at] != '\\') path += pattern[at];
      continue;
    }
    const auto width = std::min(to_integer<int>(pattern.substr(at + 1, letter - at - 1)).value_or(0), 10);
    const auto number = [&](Count value) { return format("{:0{}}", value, std::max(width, 1)); };
    const std::map<char, std::string> values{{'%', "%"},
                                             {'A', number(key.job)},
                                             {'a', number(key.task.value_or(0xFFFFFFFE))},
                                             {'b', number(key.task.value_or(0) % 10)},
                                             {'j', number(job.id)},
                                             {'J', number(job.id)},
                                             {'n', number(0)},
                                             {'t', number(0)},
                                             {'s', "batch"},
                                             {'N', job.batch_host},
                                             {'u', job.user},
                                             {'x', job.name}};
    const auto value = values.find(pattern[letter]);
    path += value != values.end() ? value->second : pattern.substr(at, letter - at + 1);
    at = letter;
  }
  return path.starts_with('/') || job.work_dir.empty() ? path : job.work_dir + "/" + path;
}

std::vector<std::string> own_logs(const JobKey& key, const SlurmJob& job, const Record& record, Milliseconds started,
                                  std::optional<Milliseconds> ended) {
  std::vector<std::string> patterns = job.logs;
  for (const StepPart& part : record.parts) {
    if (!part.controller) continue;
    for (const std::string& path : {part.controller->output, part.controller->errors}) {
      if (!path.empty() && std::ranges::find(patterns, path) == patterns.end()) patterns.push_back(path);
    }
  }
  if (patterns.empty() && !job.work_dir.empty()) patterns = patterns_as_submitted(key, job);

  constexpr Seconds slack = 120;  // KillWait, an epilog, and the file server's clock
  std::vector<std::string> paths;
  for (const std::string& pattern : patterns) {
    const std::string path = expand_log_pattern(pattern, key, job);
    struct stat about {};
    if (stat(path.c_str(), &about) != 0 || !S_ISREG(about.st_mode) || about.st_mtime < started / 1000 - slack) continue;
    const bool names_the_job = std::ranges::any_of(std::array{job.id, key.job}, [&](Count id) {
      return path.find(std::to_string(id), path.starts_with(job.work_dir) ? job.work_dir.size() : 0) !=
             std::string::npos;
    });
    if (ended && about.st_mtime > *ended / 1000 + slack && !names_the_job) continue;
    if (std::ranges::find(paths, path) == paths.end()) paths.push_back(path);
  }
  return paths;
}

}  // namespace seval

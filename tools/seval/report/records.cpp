#include "seval/report/records.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "node/system.hpp"
#include "seval/report/blocks.hpp"

namespace seval {
namespace {

// "A-B" or "A.B"
template <class First, class Second>
std::optional<std::pair<First, Second>> two_numbers(std::string_view name, char separator) {
  const auto first = to_integer<First>(take_until(name, separator));
  const auto second = to_integer<Second>(name);
  if (!first || !second) return std::nullopt;
  return std::pair(*first, *second);
}

// Reads the lines of one step on one node.
class PartReader {
 public:
  explicit PartReader(Record& record) : record_(record) {}
  int newest_format() const { return newest_format_; }

  void read(std::string_view lines, bool commands_only = false) {
    while (!lines.empty()) {
      std::string_view line = take_until(lines, '\n');
      // A file server that crashed leaves zeros where lines were.
      line.remove_prefix(std::min(line.find_first_not_of('\0'), line.size()));
      if (line.empty() || (commands_only && !line.starts_with(CommandEvent::kind))) continue;
      auto event = decode<Event>(line);
      const auto* begin = event ? std::get_if<BeginEvent>(&*event) : nullptr;
      if (begin != nullptr) newest_format_ = std::max(newest_format_, begin->format);
      if (begin != nullptr && std::exchange(begun_, true)) continue;
      if (event && (begun_ || commands_only)) {
        record_.add(std::move(*event));
      } else {
        ++record_.damaged_lines;
      }
    }
  }

 private:
  Record& record_;
  bool begun_ = false;
  int newest_format_ = 0;
};

Status read_part(const std::string& path, Record& record, bool commands_only) {
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file) return file.error();
  struct stat about {};
  if (fstat(file->get(), &about) != 0 || !S_ISREG(about.st_mode)) return {};
  PartReader reader(record);
  if (!read_blocks(file->get(), [&](std::string_view block) { reader.read(block, commands_only); })) {
    return system_error("read", path);
  }
  if (reader.newest_format() <= record_format) return {};
  return fail("{} is in record format {}; this seval reads format {}", printable(path), reader.newest_format(),
              record_format);
}

struct AttemptFolder {
  std::string path;
  std::vector<std::string> files;
  bool has_leader = false;
};

Result<BeginEvent> first_event(std::string_view lines) { return decode<BeginEvent>(take_until(lines, '\n')); }

bool holds_leader(const AttemptFolder& folder) {
  return std::ranges::any_of(folder.files, [&](const std::string& name) {
    if (name.starts_with("batch.") || name.starts_with("interactive.")) return true;
    if (!name.starts_with("0.")) return false;
    const auto file = open_file(folder.path + "/" + name, O_RDONLY | O_NONBLOCK);
    std::string start(longest_line, '\0');
    if (!file || read(file->get(), start.data(), start.size()) <= 0) return false;
    return first_event(start).value_or({}).leads;
  });
}

// Whether a folder without a leading step holds more steps of this attempt, and not a later job with the same id.
bool still_ran_at(const RecordedAttempt& attempt, Seconds at) {
  constexpr Seconds longest_silence = 14 * 24 * 3600;
  return at <=
         std::max(attempt.record.last_event / 1000, attempt.started) + (attempt.record.has_end() ? 1 : longest_silence);
}

}  // namespace

Result<std::vector<RecordedAttempt>> read_job_folder(const std::string& path, std::string_view own_events) {
  const auto own = first_event(own_events);
  const auto names = list_folder(path);
  if (!names && !own && errno != ENOENT && errno != ENOTDIR) return names.error();
  std::map<std::pair<Seconds, Count>, AttemptFolder> folders;
  for (const std::string& name : names.value_or({})) {
    const auto key = two_numbers<Seconds, Count>(name, '-');
    if (!key || key->first >= Seconds{1} << 40U) continue;
    AttemptFolder& folder = folders[*key] = {path + "/" + name, {}};
    // A folder that a step has just made, or that is being pruned, counts as empty.
    if (const auto listed = assign(folder.files, list_folder(folder.path)); !listed && !own && errno == EACCES) {
      return listed.error();
    }
    std::ranges::sort(folder.files);
    folder.has_leader = holds_leader(folder);
  }
  if (own) folders[{own->job_started, own->attempt}].has_leader = true;

  std::vector<RecordedAttempt> attempts;
  bool led = false;
  for (const auto& [key, folder] : folders) {
    const auto [started, number] = key;
    if (folder.files.empty() && !folder.has_leader) continue;
    // Steps that date the job a moment before its leading step does are still its own.
    const bool joins =
        !attempts.empty() && number <= attempts.back().number &&
        (folder.has_leader ? !led && started - attempts.back().started <= 5 : still_ran_at(attempts.back(), started));
    if (!joins) {
      if (!attempts.empty() && number <= attempts.back().number) attempts.clear();
      attempts.push_back({started, number});
      led = false;
    }
    led |= folder.has_leader;
    Record& record = attempts.back().record;
    const bool is_own = own && key == std::pair(own->job_started, own->attempt);
    if (is_own) PartReader(record).read(own_events);
    for (const std::string& name : folder.files) {
      if (name.starts_with('.')) continue;  // NFS's .nfsXXXX
      const auto status = read_part(folder.path + "/" + name, record, is_own && name == step_file_name(*own));
      if (!status && !own) return status.error();
    }
  }
  return attempts;
}

std::vector<ArrayTask> read_array_tasks(const std::string& path, Count array) {
  std::vector<ArrayTask> tasks;
  for (const std::string& name : list_folder(path + "/tasks").value_or({})) {
    const auto numbers = two_numbers<Count, Count>(name, '.');
    struct stat about {};
    if (numbers && lstat(format("{}/tasks/{}", path, name).c_str(), &about) == 0) {
      tasks.push_back({numbers->first, numbers->second, about.st_mtime});
    }
  }
  if (tasks.empty()) return tasks;
  std::ranges::sort(tasks, {}, &ArrayTask::written);
  for (const RecordedAttempt& own : read_job_folder(path).value_or({})) {
    if (own.record.empty() || own.record.parts[0].begin.array_job == array) continue;
    std::erase_if(tasks, [&](const ArrayTask& task) { return task.written <= own.started; });
  }
  return tasks;
}

}  // namespace seval

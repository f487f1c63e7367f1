#include "node/system.hpp"

#include <dirent.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <memory>

#include "core/text.hpp"

namespace seval {
namespace {

Milliseconds read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace

Pipe make_pipe() {
  std::array<int, 2> ends{-1, -1};
  return pipe2(ends.data(), O_CLOEXEC) == 0 ? Pipe{Fd(ends[0]), Fd(ends[1])} : Pipe{};
}

Error system_error(std::string_view action, std::string_view path) {
  const int number = errno;
  std::array<char, 128> buffer{};
  const char* reason = strerror_r(number, buffer.data(), buffer.size());
  Error error = fail("cannot {}{}{}: {}", action, path.empty() ? "" : " ", printable(path), reason);
  errno = number;
  return error;
}

Result<Fd> open_file(const std::string& path, int flags, mode_t mode, int folder) {
  Fd file(openat(folder, path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return system_error("open", path);
  return file;
}

Result<std::string> read_all(int descriptor, std::size_t limit) {
  std::string text;
  std::array<char, 8192> block;  // NOLINT(*-member-init): read() fills it
  while (true) {
    const auto got = TEMP_FAILURE_RETRY(read(descriptor, block.data(), block.size()));
    if (got < 0) return system_error("read");
    if (got == 0) return text;
    text.append(block.data(), static_cast<std::size_t>(got));
    if (text.size() > limit) return fail("larger than the limit of {}", format_size(limit));
  }
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const auto file = open_file(path, O_RDONLY);
  if (!file) return file.error();
  auto text = read_all(file->get(), limit);
  if (!text) return fail("{}: {}", printable(path), text.error().message);
  return text;
}

Status write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const auto written = TEMP_FAILURE_RETRY(write(descriptor, text.data(), text.size()));
    if (written < 0) return system_error("write");
    text.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

Status write_file(const std::string& path, std::string_view text) {
  const auto file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (!file) return file.error();
  return write_all(file->get(), text) ? Status{} : system_error("write", path);
}

Result<std::vector<std::string>> list_folder(const std::string& path, int folder) {
  const int descriptor = openat(folder, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(descriptor < 0 ? nullptr : fdopendir(descriptor), closedir);
  if (!stream) return system_error("list", path);
  std::vector<std::string> entries;
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") entries.emplace_back(name);
  }
  return entries;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void say(std::string_view text) { (void)write_all(STDERR_FILENO, format("seval: {}\n", text)); }

Milliseconds wall_clock() { return read_clock(CLOCK_REALTIME); }
Milliseconds steady_clock() { return read_clock(CLOCK_MONOTONIC); }

}  // namespace seval

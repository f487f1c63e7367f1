// Thin, checked wrappers of system calls.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/result.hpp"
#include "core/units.hpp"

namespace seval {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int descriptor) : descriptor_(descriptor) {}
  Fd(Fd&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_ = -1;
};

struct Pipe {
  Fd reader;
  Fd writer;
};

// Both ends are closed by exec, and both are empty if it fails.
Pipe make_pipe();

// "cannot ACTION PATH: " and the text of errno, which it leaves as it was.
Error system_error(std::string_view action, std::string_view path = {});

// Adds O_CLOEXEC. A relative path starts at `folder`.
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0, int folder = AT_FDCWD);

inline constexpr std::size_t largest_file = 16 * mebibyte;

// Reads to the end, and refuses more than `limit` bytes.
Result<std::string> read_all(int descriptor, std::size_t limit = largest_file);
Result<std::string> read_file(const std::string& path, std::size_t limit = largest_file);

Status write_all(int descriptor, std::string_view text);

// Creates or replaces the file.
Status write_file(const std::string& path, std::string_view text);

// The names in a folder, without . and .., in no order.
Result<std::vector<std::string>> list_folder(const std::string& path, int folder = AT_FDCWD);

// The variable's value; empty if it is not set.
std::string_view variable(const char* name);

// Writes "seval: TEXT" as one line to standard error.
void say(std::string_view text);

Milliseconds wall_clock();
Milliseconds steady_clock();

}  // namespace seval

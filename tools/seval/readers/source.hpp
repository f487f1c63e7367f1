// A user's file, and places in it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "seval/readers/words.hpp"

namespace seval {

inline constexpr std::size_t max_source_bytes = std::size_t{16} << 20U;

class Source {
 public:
  Source(std::string path, std::string text);

  const std::string& path() const { return path_; }
  const std::string& text() const { return text_; }
  std::size_t line_count() const { return line_starts_.size(); }
  // Lines count from 1. The text has no "\n", keeps a "\r", and is empty past the end.
  std::string_view line(std::size_t number) const;
  std::size_t line_start(std::size_t number) const { return line_starts_.at(number - 1); }
  std::size_t line_at(std::size_t offset) const;

 private:
  std::string path_;
  std::string text_;
  std::vector<std::size_t> line_starts_;
};

using SourcePtr = std::shared_ptr<const Source>;

struct Place {
  SourcePtr source;
  std::size_t line = 1;
  std::size_t column = 1;                 // in bytes
  std::size_t shown = std::string::npos;  // how much of the line may be printed; the rest may hold a secret
};

SourcePtr make_source(std::string path, std::string text);
Place place_at(const SourcePtr& source, std::size_t offset);
Place place_of_path(std::string path);      // for a finding with no line to show
std::string to_string(const Place& place);  // "file:line"

// `path` as seen from the folder that holds `file`.
std::string beside(std::string_view file, std::string_view path);
bool file_exists(const std::string& path);
bool folder_exists(const std::string& path);

}  // namespace seval

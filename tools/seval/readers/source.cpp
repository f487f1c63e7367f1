#include "seval/readers/source.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace seval {

Source::Source(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)) {
  for (std::size_t start = 0; start < text_.size(); start = std::min(text_.find('\n', start), text_.size()) + 1) {
    line_starts_.push_back(start);
  }
}

std::string_view Source::line(std::size_t number) const {
  if (number == 0 || number > line_count()) return {};
  const std::size_t end = number < line_count() ? line_start(number + 1) : text_.size();
  const std::string_view whole = std::string_view(text_).substr(line_start(number), end - line_start(number));
  return whole.substr(0, whole.size() - (whole.ends_with('\n') ? 1 : 0));
}

std::size_t Source::line_at(std::size_t offset) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

SourcePtr make_source(std::string path, std::string text) {
  return std::make_shared<const Source>(std::move(path), std::move(text));
}

Place place_at(const SourcePtr& source, std::size_t offset) {
  const std::size_t line = source->line_at(offset);
  return line == 0 ? Place{source} : Place{source, line, offset - source->line_start(line) + 1};
}

Place place_of_path(std::string path) { return {make_source(std::move(path), "")}; }

std::string to_string(const Place& place) { return format("{}:{}", place.source->path(), place.line); }

std::string beside(std::string_view file, std::string_view path) {
  return path.starts_with('/') ? std::string(path) : format("{}{}", file.substr(0, file.rfind('/') + 1), path);
}

bool file_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool folder_exists(const std::string& path) { return !path.empty() && file_exists(path + "/"); }

}  // namespace seval

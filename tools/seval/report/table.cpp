#include "seval/report/table.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace seval {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

}  // namespace

std::string_view first_bytes(std::string_view text, std::size_t count) {
  while (count > 0 && count < text.size() && !starts_character(text[count])) --count;
  return text.substr(0, count);
}

std::string shortened(std::string_view text, std::size_t longest) {
  return text.size() <= longest ? printable(text) : printable(first_bytes(text, longest - 3)) + "...";
}

void align(std::vector<TextRow>& rows, std::size_t widest) {
  const auto width_of = [widest](std::string_view text) {
    return std::min(static_cast<std::size_t>(std::ranges::count_if(text, starts_character)), widest);
  };
  std::vector<std::size_t> widths;
  for (const TextRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t cell = 0; cell + 1 < row.size(); ++cell)
      widths[cell] = std::max(widths[cell], width_of(row[cell]));
  }
  for (TextRow& row : rows) {
    for (std::size_t cell = 0; cell + 1 < row.size(); ++cell) row[cell].append(widths[cell] - width_of(row[cell]), ' ');
  }
}

std::vector<std::string> aligned_lines(std::vector<TextRow> rows, std::size_t widest) {
  align(rows, widest);
  std::vector<std::string> lines;
  for (const TextRow& row : rows) {
    std::string& line = lines.emplace_back(join(row, "  "));
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

}  // namespace seval

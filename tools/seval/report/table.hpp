// Text in columns.
#pragma once

#include <string>
#include <vector>

namespace seval {

using TextRow = std::vector<std::string>;

// Pads every cell but a row's last to the width of its column. A cell beyond `widest` juts out.
void align(std::vector<TextRow>& rows, std::size_t widest = std::string::npos);

// The aligned rows, with two spaces between cells.
std::vector<std::string> aligned_lines(std::vector<TextRow> rows, std::size_t widest = std::string::npos);

}  // namespace seval

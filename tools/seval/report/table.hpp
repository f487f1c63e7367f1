// Text that must fit a width.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace seval {

// At most `count` bytes, and no part of a UTF-8 character.
std::string_view first_bytes(std::string_view text, std::size_t count);

// Printable, and ending in "..." if it was cut.
std::string shortened(std::string_view text, std::size_t longest);

using TextRow = std::vector<std::string>;

// Pads every cell but a row's last to the width of its column. A cell beyond `widest` juts out.
void align(std::vector<TextRow>& rows, std::size_t widest = std::string::npos);

// The aligned rows, with two spaces between cells.
std::vector<std::string> aligned_lines(std::vector<TextRow> rows, std::size_t widest = std::string::npos);

}  // namespace seval

#include "core/fields.hpp"

namespace seval {

void FieldWriter::put(std::string_view key, std::string_view value) {
  line_.append(" ").append(prefix_).append(key) += '=';
  for (const char letter : value) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte > ' ' && byte < 0x7f && byte != '%') {
      line_ += letter;
    } else {
      line_ += format("%{:02X}", byte);
    }
  }
}

Result<FieldReader> FieldReader::open(std::string_view line) {
  constexpr std::size_t most_fields = 64;
  if (line.size() > longest_line) return fail("the line is longer than {} bytes", longest_line);
  line = trim(line);
  if (!line.ends_with(" .")) return fail("the line is cut short");
  line.remove_suffix(2);
  FieldReader reader;
  reader.kind_ = take_until(line, ' ');
  reader.pairs_.reserve(most_fields / 4);
  while (!line.empty()) {
    std::string_view value = take_until(line, ' ');
    if (value.find('=') == std::string_view::npos) return fail("{} is not key=value", quote(value));
    if (reader.pairs_.size() == most_fields) return fail("the line has more than {} fields", most_fields);
    const std::string_view key = take_until(value, '=');
    reader.pairs_.emplace_back(key, value);
  }
  return reader;
}

std::optional<std::string_view> FieldReader::find(std::string_view key) const {
  for (const auto& [name, value] : pairs_) {
    if (name.size() == prefix_.size() + key.size() && name.ends_with(key) && name.starts_with(prefix_)) return value;
  }
  return std::nullopt;
}

bool FieldReader::unescape(std::string_view text, std::string& value) {
  value.clear();
  for (auto escape = text.find('%'); escape != std::string_view::npos; escape = text.find('%')) {
    const std::string_view digits = text.substr(escape + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2) return false;
    value.append(text.substr(0, escape)) += static_cast<char>(byte);
    text.remove_prefix(escape + 3);
  }
  value += text;
  return true;
}

}  // namespace seval

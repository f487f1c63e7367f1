// Findings as a compiler prints them, as JSON, and as GitHub annotations.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "seval/lint/lint.hpp"

namespace seval {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

std::size_t count_characters(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

// The source line, cut to a window around the column, and a caret under that.
std::string quote_source(const Place& place) {
  constexpr std::size_t window = 160;
  std::string_view line = place.source->line(place.line).substr(0, std::min(place.column + window, place.shown));
  line = line.substr(0, line.find_last_not_of(c_spaces) + 1);
  if (line.empty() || place.column > line.size() + 1) return {};
  const std::size_t start = place.column > window ? place.column - window / 2 : 0;
  const auto shown = [](std::string_view part) {
    std::string text(part);
    std::ranges::replace(text, '\t', ' ');
    return printable(text);
  };
  const std::string number = std::to_string(place.line);
  const std::size_t indent = count_characters(shown(line.substr(start, place.column - 1 - start)));
  return format("  {} | {}\n  {} | {}^\n", number, shown(line.substr(start, window)), std::string(number.size(), ' '),
                std::string(indent, ' '));
}

std::string as_text(const Finding& finding) {
  return format("{}\n{}  fix: {}\n",
                printable(format("{}:{}: {}: {} [{}]", to_string(finding.place), finding.place.column,
                                 name_of(finding.severity()), finding.message, info(finding.rule).id)),
                quote_source(finding.place), printable(finding.fix));
}

std::string github_escaped(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : printable(text)) escaped += mentions(special, c) ? format("%{:02X}", int{c}) : std::string(1, c);
  return escaped;
}

std::string as_annotation(const Finding& finding) {
  return format("::{} file={},line={},col={},title={}::{}%0Afix: {}\n",
                finding.severity() == Severity::note ? "notice" : name_of(finding.severity()),
                github_escaped(finding.place.source->path(), "%:,"), finding.place.line, finding.place.column,
                info(finding.rule).id, github_escaped(finding.message, "%"), github_escaped(finding.fix, "%"));
}

std::string as_json(std::span<const Finding> findings) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json& item = list.emplace_back();
    item["rule"] = info(finding.rule).id;
    item["severity"] = name_of(finding.severity());
    item["file"] = finding.place.source->path();
    item["line"] = finding.place.line;
    item["column"] = finding.place.column;
    item["message"] = finding.message;
    item["fix"] = finding.fix;
  }
  Json document;
  document["findings"] = std::move(list);
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string format_findings(std::span<const Finding> findings, LintFormat style) {
  if (style == LintFormat::json) return as_json(findings);
  std::string text;
  for (const Finding& finding : findings) text += style == LintFormat::text ? as_text(finding) : as_annotation(finding);
  return text;
}

}  // namespace seval

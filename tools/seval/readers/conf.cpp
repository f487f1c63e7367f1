#include "seval/readers/conf.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>
#include <utility>

#include "core/text.hpp"
#include "seval/readers/includes.hpp"

namespace seval {
namespace {

std::optional<bool> conf_boolean(std::string_view value) {
  const std::string word = lowercase(value);
  if (is_among(word, "yes up true 1")) return true;
  if (is_among(word, "no down false 0")) return false;
  return std::nullopt;
}

// As in Slurm's parse_value.c: C's prefixes for octal and hexadecimal, and k for 1024.
std::optional<double> conf_number(const std::string& value, KeyType type) {
  if (equal_ignoring_case(value, "UNLIMITED") || equal_ignoring_case(value, "INFINITE")) return HUGE_VAL;
  char* end = nullptr;
  errno = 0;
  double number = type == KeyType::real ? std::strtod(value.c_str(), &end)
                                        : static_cast<double>(std::strtoull(value.c_str(), &end, 0));
  const std::string_view rest(end);
  if (errno != 0) return std::nullopt;
  if ((type == KeyType::uint32 || type == KeyType::uint64) && (rest == "k" || rest == "K")) {
    number *= 1024;
  } else if (!rest.empty()) {
    return std::nullopt;
  }
  if ((type != KeyType::real && value.starts_with('-')) ||
      (type == KeyType::uint16 && number > std::numeric_limits<std::uint16_t>::max()) ||
      (type == KeyType::uint32 && number > std::numeric_limits<std::uint32_t>::max())) {
    return std::nullopt;
  }
  return number;
}

// What the value should have been. Empty if Slurm accepts it.
std::string_view expected_value(const ConfKey& key, const std::string& value) {
  if (key.type == KeyType::text || key.type == KeyType::list) return {};
  if (key.type == KeyType::boolean) return conf_boolean(value) ? "" : "yes or no";
  if (conf_number(value, key.type)) return {};
  if (key.type == KeyType::real) return "a number with no unit or % sign";
  if (key.type == KeyType::uint16) return "a whole number up to 65535";
  return mentions(key.name, "Mem") ? "a whole number of megabytes, with no unit" : "a whole number";
}

// A line with its continuations joined, and its comments and escapes taken out.
struct LogicalLine {
  std::string text;
  std::vector<std::uint32_t> offsets;  // of each character in the file
};

bool ends_in_escape(std::string_view text) { return (text.size() - (text.find_last_not_of('\\') + 1)) % 2 == 1; }

// Reads from line `number`, and moves that past what was read.
void read_logical_line(const Source& source, std::size_t& number, LogicalLine& line) {
  line.text.clear();
  line.offsets.clear();
  for (bool continued = true; continued && number <= source.line_count(); ++number) {
    std::string_view text = source.line(number);
    std::size_t comment = text.find('#');
    while (comment != std::string_view::npos && ends_in_escape(text.substr(0, comment))) {
      comment = text.find('#', comment + 1);
    }
    text = text.substr(0, comment);
    text = text.substr(0, text.find_last_not_of(c_spaces) + 1);
    continued = ends_in_escape(text);
    if (continued) text.remove_suffix(1);
    const std::size_t start = source.line_start(number);
    for (std::size_t at = number == 1 && text.starts_with(byte_order_mark) ? 3 : 0; at < text.size(); ++at) {
      if (text[at] == '\\' && ++at == text.size()) break;
      line.text += text[at];
      line.offsets.push_back(static_cast<std::uint32_t>(start + at));
    }
  }
}

struct ConfPair {
  std::string_view key;
  std::string_view value;
};

std::string_view after_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(c_spaces), text.size()));
}

// Takes Key=Value or Key="some value" off the front of `rest`.
std::optional<ConfPair> take_pair(std::string_view& rest) {
  const auto is_key = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  const std::string_view key(rest.begin(), std::ranges::find_if_not(rest, is_key));
  std::string_view text = after_spaces(rest.substr(key.size()));
  if (!text.empty() && mentions("-*+/", text.front())) text.remove_prefix(1);
  if (key.empty() || !text.starts_with('=')) return std::nullopt;
  text = after_spaces(text.substr(1));
  if (text.empty()) return std::nullopt;
  const std::size_t quote = text.starts_with('"') ? text.find('"', 1) : std::string_view::npos;
  if (quote != std::string_view::npos && (quote + 1 == text.size() || mentions(c_spaces, text[quote + 1]))) {
    rest = text.substr(quote + 1);
    return ConfPair{key, text.substr(1, quote - 1)};
  }
  const std::string_view value = leading_word(text);
  rest = text.substr(value.size());
  return ConfPair{key, value};
}

class ConfReader {
 public:
  ConfReader(const SourcePtr& top, Section section, Findings& findings)
      : section_(section), findings_(&findings), includes_(top, findings) {
    read_file(top);
    conf_.sources = includes_.sources();
    conf_.complete = includes_.complete();
  }

  Conf take() { return std::move(conf_); }

 private:
  void read_file(const SourcePtr& source) {
    if (mentions(source->text(), '\0')) {
      findings_->add(Rule::conf_syntax, place_at(source, source->text().find('\0')),
                     "the file holds NUL bytes, as UTF-16 does, and Slurm reads no line past one",
                     "save it as UTF-8 with no byte order mark");
      return includes_.mark_incomplete();
    }
    if (source->text().starts_with(byte_order_mark)) {
      findings_->add(Rule::conf_syntax, {source}, "Slurm refuses a file that starts with a byte order mark",
                     "save it as UTF-8 with no byte order mark");
    }
    LogicalLine line;
    for (std::size_t number = 1; number <= source->line_count();) {
      if (findings_->full(source)) return includes_.mark_incomplete();
      read_logical_line(*source, number, line);
      const std::string_view first = leading_word(line.text);
      if (equal_ignoring_case(first, "include")) {
        include(place_at(source, line.offsets.front()), trim(std::string_view(line.text).substr(first.size())));
      } else {
        read_pairs(source, line);
      }
    }
  }

  void include(const Place& place, std::string_view argument) {
    std::string path(argument);
    if (path.empty() || path.size() > 4096 || path.find_first_of(" \t*\"") != std::string::npos) {
      findings_->add(Rule::conf_syntax, place, "Include takes one file name, with no quotes or wildcard",
                     "give each file an Include line of its own");
      return includes_.mark_incomplete();
    }
    const std::string cluster = lowercase(conf_.settings.text("ClusterName").substr(0, 256));
    for (std::size_t at = 0; (at = path.find("%c", at)) != std::string::npos; at += cluster.size()) {
      path.replace(at, 2, cluster);
    }
    // Older releases look beside the including file, newer ones beside slurm.conf.
    std::string found =
        path.starts_with('/') ? includes_.locate(path) : beside(includes_.sources().front()->path(), path);
    if (!file_exists(found) && findings_->target().overlaps(until(2405))) found = beside(place.source->path(), path);
    includes_.follow(place, found, [this](const SourcePtr& source) { read_file(source); });
  }

  void read_pairs(const SourcePtr& source, const LogicalLine& line) {
    const std::size_t password = lowercase(line.text).find("pass");  // as in AccountingStoragePass
    const std::size_t shown = password == std::string::npos ? password : password + 4;
    std::optional<ConfRecord> record;
    bool has_setting = false;
    for (std::string_view rest = after_spaces(line.text); !rest.empty(); rest = after_spaces(rest)) {
      Place place = place_at(source, line.offsets.at(line.text.size() - rest.size()));
      place.shown = shown;
      const Section section = record ? record->section : section_;
      const std::optional<ConfPair> pair = take_pair(rest);
      if (!pair) report_stray_text(place, rest);
      const ConfKey* key = pair ? known_key(section, pair->key, place) : nullptr;
      if (key == nullptr) {
        if (record) record->damaged = true;
        break;
      }
      ConfSetting setting{key->name, std::string(pair->value), place};
      if (const std::string_view expected = expected_value(*key, setting.value); !expected.empty()) {
        findings_->add(Rule::bad_value, place, format("Slurm refuses {} for {}", quote(setting.value), key->name),
                       format("write {}", expected));
      }
      if (!record && std::exchange(has_setting, true)) {
        findings_->add(Rule::conf_syntax, place, "Slurm refuses a second setting on this line",
                       "move it to a line of its own");
      }
      if (const auto opened = section_opened_by(key->name)) {
        record = ConfRecord{*opened, std::move(setting), {}};
      } else {
        store(record ? record->settings : conf_.settings, std::move(setting), key->type);
      }
      if (findings_->full(source)) return;
    }
    if (record) store(std::move(*record));
  }

  void report_stray_text(const Place& place, std::string_view rest) {
    const std::string_view word = leading_word(rest);
    if (equal_ignoring_case(word, "include")) {
      findings_->add(Rule::conf_syntax, place, "Include must start in the first column", "remove what is before it");
      includes_.mark_incomplete();
    } else if (rest.ends_with('=') && place.column <= place.shown) {
      findings_->add(Rule::conf_syntax, place, format("{} has no value", quote(rest)), "give it one, or remove it");
    } else {
      findings_->add(Rule::conf_syntax, place,
                     format("{} is not Key=Value", place.column > place.shown ? "this" : quote(word)),
                     "remove it, or put the value that it belongs to in double quotes");
    }
  }

  const ConfKey* known_key(Section section, std::string_view name, const Place& place) {
    const Releases target = findings_->target();
    if (const ConfKey* key = find_conf_key(section, name)) {
      if (findings_->require(key->accepted, Rule::unknown_key, place, key->name, "remove it") &&
          key->obsolete_from <= std::min(target.last, key->accepted.last)) {
        findings_->add(Rule::obsolete_key, place,
                       format("Slurm ignores {} from {} on", key->name, release_text(key->obsolete_from)), "remove it");
      }
      return key;
    }
    if (const std::string_view advice = advice_for_removed_key(name); !advice.empty()) {
      findings_->add(Rule::unknown_key, place, format("{} has been removed, and Slurm does not start with it", name),
                     std::string(advice));
      return nullptr;
    }
    std::string_view fix = "remove it";
    if (find_conf_key(Section::node, name) != nullptr) fix = "it belongs on a NodeName line";
    if (find_conf_key(Section::partition, name) != nullptr) fix = "it belongs on a PartitionName line";
    if (find_conf_key(Section::cgroup, name) != nullptr) fix = "it belongs in cgroup.conf";
    if (find_conf_key(Section::slurm, name) != nullptr) fix = "it belongs on a line of its own in slurm.conf";
    findings_->add(Rule::unknown_key, place, format("Slurm does not know the key {} here", quote(name)),
                   fix == "remove it" ? suggest(name, conf_key_names(section, target), fix) : std::string(fix));
    return nullptr;
  }

  void store(ConfSettings& settings, ConfSetting setting, KeyType type) {
    const auto earlier = std::ranges::find(settings.all, setting.key, &ConfSetting::key);
    if (earlier == settings.all.end()) return settings.all.push_back(std::move(setting));
    if (type != KeyType::list && earlier->value != setting.value) {
      findings_->add(Rule::repeated_key, setting.place,
                     format("this replaces the {} at {}", setting.key, to_string(earlier->place)), "keep one of them");
    }
    *earlier = std::move(setting);
  }

  void store(ConfRecord record) {
    ConfRecord& defaults = defaults_[record.section];
    record.damaged = record.damaged || defaults.damaged;
    for (const ConfSetting& setting : defaults.settings.all) {
      if (record.settings.has(setting.key)) continue;
      record.settings.all.push_back(setting);
      inherited_bytes_ += setting.value.size();
    }
    if (inherited_bytes_ > max_source_bytes) {
      findings_->add(Rule::input_limit, record.name.place,
                     "with its DEFAULT values filled in, the file is larger than the limit of 16 MiB",
                     "shorten the DEFAULT lines");
      inherited_bytes_ = 0;
      defaults = {record.section, {}, {}, true};
    } else if (equal_ignoring_case(record.name.value, "DEFAULT")) {
      defaults = std::move(record);
    } else {
      conf_.records.push_back(std::move(record));
    }
  }

  Section section_;
  Findings* findings_;
  Includes includes_;
  Conf conf_;
  std::map<Section, ConfRecord> defaults_;
  std::size_t inherited_bytes_ = 0;
};

}  // namespace

const ConfSetting* ConfSettings::find(std::string_view key) const {
  const auto found = std::ranges::find(all, key, &ConfSetting::key);
  return found == all.end() ? nullptr : &*found;
}

std::string_view ConfSettings::text(std::string_view key) const {
  const ConfSetting* setting = find(key);
  return setting != nullptr ? std::string_view(setting->value) : std::string_view();
}

bool ConfSettings::is_on(std::string_view key) const { return conf_boolean(text(key)).value_or(false); }

std::optional<double> ConfSettings::number(std::string_view key) const {
  const ConfSetting* setting = find(key);
  if (setting == nullptr) return std::nullopt;
  const std::optional<double> whole = conf_number(setting->value, KeyType::uint64);
  return whole ? whole : conf_number(setting->value, KeyType::real);
}

bool ConfSettings::has_item(std::string_view key, std::string_view item) const {
  return std::ranges::any_of(split(text(key), ','), [&](auto one) { return equal_ignoring_case(one, item); });
}

Place Conf::place_of(std::string_view keys) const {
  for (const std::string_view key : split(keys, ' ')) {
    if (const ConfSetting* setting = settings.find(key)) return setting->place;
  }
  return {sources.front()};
}

Conf read_conf(const SourcePtr& source, Section section, Findings& findings) {
  return ConfReader(source, section, findings).take();
}

}  // namespace seval

#include "core/settings.hpp"

#include "core/environment.hpp"
#include "core/text.hpp"

namespace seval {
namespace {

Result<std::string> parse_absolute_path(std::string_view value) {
  if (!value.starts_with('/') || printable(value) != value) return fail("{} is not an absolute path", quote(value));
  return std::string(value);
}

Result<bool> parse_yes_or_no(std::string_view value) {
  if (equal_ignoring_case(value, "yes") || equal_ignoring_case(value, "no")) return equal_ignoring_case(value, "yes");
  return fail("{} is neither yes nor no", quote(value));
}

Status store_setting(Settings& settings, std::string_view key, std::string_view value) {
  if (key == "record_dir") return assign(settings.record_dir, parse_absolute_path(value));
  if (key == "sacct_field") return assign(settings.sacct_field, parse_name<SacctField>(value));
  if (key == "udp_marks") return assign(settings.udp_marks, parse_yes_or_no(value));
  if (key == "seval") return assign(settings.seval, parse_absolute_path(value));
  if (key == "slurm_bin") return assign(settings.slurm_bin, parse_absolute_path(value));
  if (key == "env") {
    auto checked = check_rule_list(value);
    if (checked) settings.env = value;
    return checked;
  }
  constexpr auto keys =
      std::to_array<std::string_view>({"record_dir", "sacct_field", "env", "udp_marks", "seval", "slurm_bin"});
  if (const auto meant = nearest(key, keys)) return fail("there is no such setting; did you mean {}?", *meant);
  return fail("there is no such setting; the settings are {}", join(keys, ", "));
}

}  // namespace

Status apply_setting(Settings& settings, std::string_view word) {
  // Slurm leaves the CR of a CRLF line on the last word.
  std::string_view value = trim(word);
  if (value.empty()) return {};
  if (value.find('=') == std::string_view::npos)
    return fail("setting {} is not key=value, with no spaces", quote(value));
  const std::string key = lowercase(take_until(value, '='));
  const auto stored = store_setting(settings, key, value);
  return stored ? stored : fail("setting {}: {}", quote(key), stored.error().message);
}

}  // namespace seval

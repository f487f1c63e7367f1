// The plugins that plugstack.conf loads, and our own settings there.
#include <algorithm>
#include <array>
#include <map>

#include "core/settings.hpp"
#include "core/text.hpp"
#include "seval/lint/site_rules.hpp"

namespace seval {
namespace {

bool is_unsafe_folder(std::string_view path) {
  constexpr auto starts = std::to_array<std::string_view>({"/home/", "/tmp/", "/var/tmp/", "/dev/shm/", "/users/"});
  return std::ranges::any_of(starts, [&](std::string_view start) { return path.starts_with(start); }) ||
         mentions_any(path, "/build/ /.libs/");
}

void check_our_settings(const PluginEntry& plugin, Findings& findings) {
  Settings settings;
  for (const PlacedWord& argument : plugin.arguments) {
    const auto applied = apply_setting(settings, argument.text);
    if (applied) continue;
    // Any argument may be a secret, even one on our line by mistake. With no '=', find() + 1 is 0.
    const std::string value = quote(argument.text.substr(argument.text.find('=') + 1));
    std::string message = applied.error().message;
    if (const std::size_t at = message.rfind(value); at != std::string::npos)
      message.replace(at, value.size(), "'...'");
    findings.add(Rule::eval_setting, argument.place, message, "correct it, or remove it: no setting is needed");
  }
}

}  // namespace

void check_plugins(const Plugstack& plugstack, Findings& findings) {
  std::map<std::string_view, const PluginEntry*> by_name;
  for (const PluginEntry& plugin : plugstack.plugins) {
    const auto& [path, place] = plugin.path;
    if (place.shown == 0) continue;  // not a path, and may be a secret
    if (const auto [earlier, is_new] = by_name.emplace(base_name(path), &plugin); !is_new) {
      findings.add(Rule::plugin_twice, place,
                   format("{} is also loaded at {}", quote(base_name(path)), to_string(earlier->second->path.place)),
                   "keep one of the lines");
    }
    if (is_unsafe_folder(path)) {
      findings.add(Rule::plugin_location, place, "this plugin is in a user's, a temporary or a build folder",
                   "install it where only root can write, on every node");
    }
    if (plugin.required && path.starts_with('/') && place.source->path().starts_with("/etc/") && !file_exists(path)) {
      findings.add(Rule::plugin_missing, place, "this required plugin is not on this host, so every job fails",
                   "install it, or remove the line");
    }
    if (plugin.is_ours()) check_our_settings(plugin, findings);
  }
}

}  // namespace seval

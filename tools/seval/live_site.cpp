#include "seval/live_site.hpp"

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"
#include "node/system.hpp"

namespace seval {

Result<std::string> controller_setting(std::string_view key, Milliseconds patience) {
  const auto config = output_of({.command = {"scontrol", "show", "config"}, .timeout = patience});
  if (!config) return config.error();
  for (auto line : split(*config, '\n')) {
    if (trim(take_until(line, '=')) == key) return std::string(trim(line));
  }
  return std::string();
}

std::string find_slurm_conf() {
  if (const auto named = variable("SLURM_CONF"); !named.empty()) return std::string(named);
  for (const auto* path : {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf",
                           "/run/slurm/conf/slurm.conf"}) {
    if (file_exists(path)) return path;
  }
  // Slurm was built with a sysconfdir of its own.
  const auto path = controller_setting("SLURM_CONF", 5000).value_or("");
  return file_exists(path) ? path : "";
}

std::unique_ptr<Site> read_live_site(const std::string& slurm_conf) {
  Findings not_reported;
  const SourcePtr source = not_reported.read(slurm_conf);
  return source ? read_site(source, not_reported) : nullptr;
}

const PluginEntry* find_our_plugin(const Site& site) {
  const auto ours = std::ranges::find_if(site.plugstack.plugins, &PluginEntry::is_ours);
  return ours != site.plugstack.plugins.end() ? &*ours : nullptr;
}

Settings settings_of(const Site* site) {
  Settings settings;
  if (const PluginEntry* ours = site != nullptr ? find_our_plugin(*site) : nullptr) {
    for (const auto& argument : ours->arguments) (void)apply_setting(settings, argument.text);
  }
  return settings;
}

Result<std::string> output_of(const Launch& launch) {
  auto finished = run_program(launch);
  if (!finished) return finished.error();
  if (finished->status == 0) {
    (void)write_all(STDERR_FILENO, finished->errors);
    return std::move(finished->output);
  }
  const auto complaint = trim(finished->errors.empty() ? finished->output : finished->errors);
  if (complaint.empty()) return fail("{} ended with status {}", launch.command[0], finished->status);
  return Error{printable(join(split(complaint, '\n'), "; "))};
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

Result<std::string> submit_job(std::vector<std::string> options, std::string script) {
  options.insert(options.begin(), {"sbatch", "--parsable"});
  // sbatch itself tries again for two minutes when the queue is full.
  const auto printed = output_of({.command = std::move(options), .input = std::move(script), .timeout = 600'000});
  if (!printed) return printed.error();
  const auto lines = trim(*printed);
  const auto id = lines.substr(lines.rfind('\n') + 1);
  if (!to_integer<Count>(id.substr(0, id.find(';')))) return fail("sbatch printed no job id");
  return std::string(id);
}

Status cancel_job(std::string_view job) {
  Launch scancel{.command = {"scancel", std::string(take_until(job, ';'))}};
  if (!job.empty()) scancel.command.push_back(format("--clusters={}", job));
  const auto cancelled = output_of(scancel);
  return cancelled ? Status() : cancelled.error();
}

}  // namespace seval

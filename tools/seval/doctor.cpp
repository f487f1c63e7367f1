// seval doctor: checks the installation on this host. Only sbatch loads the plugin, so a broken one stops no check.
#include <algorithm>
#include <filesystem>

#include "node/system.hpp"
#include "seval/doctor/plugin_file.hpp"
#include "seval/doctor/probe.hpp"
#include "seval/doctor/record_folder.hpp"
#include "seval/lint/lint.hpp"
#include "seval/live_site.hpp"

namespace seval {
namespace {

constexpr Milliseconds command_patience = 20'000;

struct LiveSlurm {
  int release = 0;
  std::string conf{};
  std::string plugin_folders{};
};

// "slurm 24.11.5"
int check_slurm_commands(Checkup& checkup) {
  const auto printed = output_of({.command = {"scontrol", "--version"}, .timeout = command_patience});
  if (!printed) {
    checkup.failure(format("Slurm's commands do not run: {}", printed.error().message),
                    "put them on the PATH, and correct slurm.conf if the message names it");
    return 0;
  }
  auto version = trim(*printed).substr(trim(*printed).rfind(' ') + 1);
  Checkup::pass(format("Slurm {} is installed", version));
  const int year = to_integer<std::uint8_t>(take_until(version, '.')).value_or(0);
  return year * 100 + to_integer<std::uint8_t>(take_until(version, '.')).value_or(0);
}

LiveSlurm inspect_slurm(Checkup& checkup) {
  LiveSlurm slurm{.release = check_slurm_commands(checkup), .conf = find_slurm_conf()};
  if (slurm.release == 0) return slurm;
  const auto folders = controller_setting("PluginDir", command_patience);
  if (!folders) {
    checkup.failure(format("the controller does not answer: {}", folders.error().message),
                    "start slurmctld and munge; `scontrol ping` shows which host is tried");
    return slurm;
  }
  Checkup::pass("the controller answers");
  slurm.plugin_folders = *folders;
  return slurm;
}

void check_plugin_file(const std::string& path, int slurm_release, Checkup& checkup) {
  const auto contents = read_file(path, 256 * mebibyte);
  if (!contents) return checkup.failure(contents.error().message, "make it readable by every user: chmod 644");
  Checkup::pass(format("the plugin is at {}", path));
  const auto release = plugin_release(*contents);
  if (!release) {
    checkup.failure(format("the plugin is damaged: {}", release.error().message), "install slurm-spank-eval again");
  } else if (slurm_release == 0) {
    Checkup::skip(
        format("the plugin was built for Slurm {}; this host's release is not known", release_text(*release)));
  } else if (*release != slurm_release) {
    checkup.failure(format("the plugin was built for Slurm {}, and this is {}", release_text(*release),
                           release_text(slurm_release)),
                    "build it again with this release's headers, and install it on every host");
  } else {
    Checkup::pass(format("the plugin was built for Slurm {}", release_text(*release)));
  }
}

void check_listed_plugin(const Site& site, const LiveSlurm& slurm, Checkup& checkup) {
  const PluginEntry* entry = find_our_plugin(site);
  if (entry == nullptr) {
    const auto& files = site.plugstack.sources;
    const auto named = site.slurm.settings.text("PlugStackConfig");
    const auto file =
        files.empty() ? beside(slurm.conf, named.empty() ? "plugstack.conf" : named) : files.front()->path();
    return checkup.failure(format("the plugin is not listed in {}", file),
                           "add the line `required spank_eval.so` there, on every host");
  }
  const auto& [name, place] = entry->path;
  Checkup::pass(format("the plugin is listed at {}", to_string(place)));

  const auto configured = site.slurm.settings.text("PluginDir");
  const std::string_view folders = name.starts_with('/') ? "/" : configured.empty() ? slurm.plugin_folders : configured;
  if (folders.empty()) return Checkup::skip("the plugin's file: only the controller knows Slurm's PluginDir");
  for (const auto folder : split(folders, ':')) {
    const std::string path = std::filesystem::path(folder) / name;
    if (file_exists(path)) return check_plugin_file(path, slurm.release, checkup);
  }
  checkup.failure(
      name.starts_with('/') ? format("there is no file {}", name) : format("{} is not in {}", name, folders),
      "install slurm-spank-eval on this host, or correct the path in that line");
}

void check_sbatch_loads_plugin(Checkup& checkup) {
  const auto help = run_program({.command = {"sbatch", "--help"}, .timeout = command_patience});
  if (help && help->status == 0 && help->output.find("--eval-mem-per-job") != std::string::npos) {
    return Checkup::pass("sbatch loads the plugin");
  }
  if (help && help->status == 0) {
    return checkup.failure("sbatch runs without the plugin",
                           "see the failures above; Slurm silently skips an `optional` plugin that it cannot load");
  }
  const auto complaint =
      help ? format("status {}; {}", help->status, join(split(trim(help->errors), '\n'), "; ")) : help.error().message;
  checkup.failure(
      format("sbatch fails: {}", complaint),
      "repair the plugin that is named; until then, comment out its line in plugstack.conf so that jobs run");
}

void check_live_configuration(const LiveSlurm& slurm, Checkup& checkup) {
  const LintOptions options{.releases = parse_release(release_text(slurm.release)).value_or({})};
  auto findings = lint_paths(std::span(&slurm.conf, 1), options);
  std::erase_if(findings, [](const Finding& finding) { return finding.severity() == Severity::note; });
  if (!findings.empty()) print(format_findings(findings));
  if (count_findings(findings, Severity::error) > 0) {
    return checkup.failure(format("{} does not pass lint", slurm.conf),
                           "make the fixes above, then restart Slurm's daemons");
  }
  Checkup::pass(format("{} passes lint{}", slurm.conf, findings.empty() ? "" : ", with the warnings above"));
}

void check_named_programs(const Settings& settings, Checkup& checkup) {
  const auto check = [&checkup](std::string_view key, const std::string& program) {
    if (access(program.c_str(), X_OK) == 0) return;
    checkup.failure(system_error("run", program).message, format("correct {}= in plugstack.conf, or remove it", key));
  };
  if (!settings.seval.empty()) check("seval", settings.seval);
  if (!settings.slurm_bin.empty()) check("slurm_bin", settings.slurm_bin + "/sacct");
}

void check_records(const Settings& settings, Checkup& checkup) {
  const auto folder = try_record_folder(settings.record_dir, std::string(variable("HOME")));
  if (folder) return Checkup::pass(format("records can be written in {}", *folder));
  checkup.failure(
      format("records cannot be written: {}", folder.error().message),
      settings.record_dir.empty()
          ? "make that folder yours and writable, or set record_dir= in plugstack.conf"
          : "make record_dir on a shared file system, owned by root with mode 755, or 1777 if root is squashed");
}

}  // namespace

int run_doctor(Words words) {
  bool probes = false;
  Milliseconds patience = 300'000;
  std::vector<std::string> sbatch_options;
  Arguments arguments("doctor", "Check that the plugin is installed and works on this host.");
  arguments.flag("--probe", probes, "Also run a tiny job, to prove that a limit kills and the verdict comes back.");
  arguments.option(
      "--timeout", "TIME", [&patience](auto value) { return assign(patience, parse_duration(value)); },
      "How long to wait for that job (default 5m).");
  arguments.after_dashes("OPTION...", sbatch_options, "sbatch options for that job, such as --partition.");
  if (const auto stop = arguments.parse(words)) return *stop;

  Checkup checkup;
  const auto slurm = inspect_slurm(checkup);
  const auto site = read_live_site(slurm.conf);
  if (site) check_listed_plugin(*site, slurm, checkup);
  if (slurm.release != 0) check_sbatch_loads_plugin(checkup);
  if (slurm.conf.empty()) {
    Checkup::skip(
        "the configuration: this host has no slurm.conf; on a configless site, run this on a compute node too");
  } else {
    check_live_configuration(slurm, checkup);
  }
  const auto settings = settings_of(site.get());
  check_named_programs(settings, checkup);
  check_records(settings, checkup);
  if (probes) run_probe(sbatch_options, patience, checkup);
  return checkup.failures() == 0 ? 0 : 1;
}

}  // namespace seval

// seval plan: what the plugin would reserve, and where each value came from.
#include "core/plan.hpp"

#include <nlohmann/json.hpp>

#include "core/fields.hpp"
#include "node/system.hpp"
#include "seval/arguments.hpp"
#include "seval/lint/script_rules.hpp"
#include "seval/readers/evaluator.hpp"

namespace seval {
namespace {

std::string plan_as_text(const Resolution& resolved) {
  const Plan& plan = resolved.plan;
  std::string text;
  const auto row = [&](std::string_view name, const std::string& value, std::string_view origin) {
    text += format("{:<15}{:<11} {}\n", name, value, origin);
  };
  if (plan.has_resources) {
    for (const Role role : all_roles) {
      const Share& share = plan.roles[role];
      const Origins& from = resolved.origins[role];
      row(format("{} jobs", name_of(role)), std::to_string(share.jobs), from.jobs);
      row("  cores each", std::to_string(share.cores), from.cores);
      row("  memory each", share.memory > 0 ? format_size(share.memory) : "-", from.memory);
    }
    row("headroom", format_size(plan.headroom), resolved.headroom_origin);
  }
  if (plan.idle_timeout) row("idle timeout", format("{}s", *plan.idle_timeout), "evaluator.idle_timeout");
  if (plan.cpu_tag) row("CPU tag", *plan.cpu_tag, "evaluator.cpu_tag");
  if (plan.teardown > 0) row("teardown", format_duration(plan.teardown), "--eval-teardown");
  if (!plan.has_resources) return text + "Nothing is reserved: the job keeps Slurm's own request.\n";

  text += "\nOn each node:\n";
  text += resolved.reserve_memory
              ? format("  --mem={}M  ({})\n", *resolved.reserve_memory / mebibyte, resolved.memory_arithmetic)
          : resolved.needed_memory > 0
              ? format("  the job's own memory request (needed: {})\n", resolved.memory_arithmetic)
              : "  the job's own memory request\n";
  text += resolved.reserve_cpus
              ? format("  --cpus-per-task={}  ({})\n", *resolved.reserve_cpus, resolved.cpu_arithmetic)
              : format("  the job's own CPU request (needed: {})\n", resolved.cpu_arithmetic);
  for (const std::string& note : resolved.notes) text += format("Note: {}\n", note);
  return text;
}

std::string plan_as_json(const Resolution& resolved) {
  using Json = nlohmann::ordered_json;
  const Plan& plan = resolved.plan;
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  const auto unless_zero = [](auto value) { return value > 0 ? Json(value) : Json(); };
  const auto sourced = [](const Json& value, const std::string& from) {
    return Json{{"value", value}, {"from", from}};
  };
  Json roles = Json::object();
  for (const Role role : all_roles) {
    if (!plan.has_resources) break;
    const Share& share = plan.roles[role];
    const Origins& from = resolved.origins[role];
    roles[std::string(name_of(role))] = {{"jobs", sourced(share.jobs, from.jobs)},
                                         {"cores", sourced(share.cores, from.cores)},
                                         {"memory_bytes", sourced(unless_zero(share.memory), from.memory)}};
  }
  const Json document{
      {"roles", roles},
      {"headroom_bytes", plan.has_resources ? sourced(plan.headroom, resolved.headroom_origin) : Json()},
      {"needed", {{"memory_bytes", unless_zero(resolved.needed_memory)}, {"cpus", unless_zero(resolved.needed_cpus)}}},
      {"reserve", {{"memory_bytes", or_null(resolved.reserve_memory)}, {"cpus", or_null(resolved.reserve_cpus)}}},
      {"teardown_seconds", unless_zero(plan.teardown)},
      {"idle_timeout_seconds", or_null(plan.idle_timeout)},
      {"cpu_tag", or_null(plan.cpu_tag)},
      {"notes", resolved.notes}};
  return document.dump(2) + "\n";
}

// The options of sbatch that bear on the plan. Their values are checked after parsing, like those of --eval-*.
void add_slurm_options(Arguments& arguments, const std::function<Arguments::Store(std::string_view)>& keep) {
  constexpr auto letters = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"cpus-per-task", "-c,"}, {"nodes", "-N,"}, {"ntasks", "-n,"}, {"gpus", "-G,"}, {"time", "-t,"}});
  for (const std::string_view name : request_option_names()) {
    if (name == "whole") continue;  // srun's
    const auto* letter = std::find_if(letters.begin(), letters.end(), [&](auto one) { return one.first == name; });
    arguments.option(format("{}--{}", letter == letters.end() ? "" : letter->second, name),
                     name == "exclusive" ? "" : "VALUE", keep(name), "");
  }
}

// Options that are only incomplete pass, since this command does not take all of sbatch's.
Status check_as_sbatch(const SlurmOptions& options) {
  Findings findings;
  check_job_options(options, findings);
  for (const Finding& finding : findings.list()) {
    if (finding.rule == Rule::bad_option_value || finding.rule == Rule::conflicting_options) {
      return fail("{}; {}", finding.message, finding.fix);
    }
  }
  return {};
}

int refuse_plan(const Error& error) {
  for (const std::string_view line : split(error.message, '\n')) say(line);
  return 1;
}

}  // namespace

int run_plan(Words words) {
  SlurmOptions given;
  const auto keep = [&](std::string_view name) -> Arguments::Store {
    return [&given, name](std::string_view value) {
      given.all.push_back({std::string(name), std::string(value), place_of_path("")});
      return Status{};
    };
  };
  Request request;
  std::vector<std::string> files;
  bool json = false;
  bool emit_config = false;
  Arguments arguments("plan",
                      "Show what --eval-* options would reserve, and where each value came from.\n"
                      "Also takes sbatch's --mem*, -c, -n, -N, -t, --exclusive and GPU options.");
  arguments.positional("FILE", files, 0, 1, "A YAML file with an evaluator: block, as for --eval-config");
  arguments.flag("--json", json, "Print JSON");
  arguments.flag("--emit-config", emit_config, "");  // how the plugin reads --eval-config
  for (const OptionSpec& spec : option_table()) {
    arguments.option(format("--{}", spec.name), spec.value_name, keep(spec.name), spec.help);
  }
  add_slurm_options(arguments, keep);
  if (const auto code = arguments.parse(words)) return *code;

  Options options;
  for (const auto& [name, value, place] : given.all) {
    const bool ours = name.starts_with("eval-");
    const auto applied = ours ? apply_option(options, name, *value) : apply_slurm_option(request, name, *value);
    if (!applied) return refuse_plan(ours ? applied.error() : fail("--{}: {}", name, applied.error().message));
  }
  if (const Status accepted = check_as_sbatch(given); !accepted) return refuse_plan(accepted.error());
  if (!files.empty() && options.config) {
    say("give FILE or --eval-config, not both");
    return usage_error;
  }
  if (!files.empty()) options.config = files.front();
  const auto config = options.config ? load_config(*options.config) : Config{};
  if (!config) return refuse_plan(config.error());
  if (emit_config) {
    print(encode(*config) + "\n");
    return 0;
  }
  request.lone_step = options.role.has_value();  // only srun takes a role
  const auto resolved = resolve(options, *config, request);
  if (!resolved) return refuse_plan(resolved.error());
  print(json ? plan_as_json(*resolved) : plan_as_text(*resolved));
  return 0;
}

}  // namespace seval

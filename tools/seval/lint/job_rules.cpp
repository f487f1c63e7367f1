#include "seval/lint/job_rules.hpp"

#include <algorithm>

#include "core/plan.hpp"
#include "core/text.hpp"
#include "seval/lint/fit_rules.hpp"

namespace seval {
namespace {

bool is_eval_option(const SlurmOption& option) { return option.name.starts_with("eval-"); }

// Empty if a value is bad, which other rules report.
std::optional<Request> read_request(const SlurmOptions& options) {
  Request request;
  for (const SlurmOption& option : options.all) {
    if (!apply_slurm_option(request, option.name, option.value.value_or(""))) return std::nullopt;
  }
  return request;
}

// sbatch looks in the folder that it is run from, which is most often the script's or the linter's.
std::optional<Config> read_named_config(const SlurmOption& option, Findings& findings) {
  const std::string nearby = beside(option.place.source->path(), *option.value);
  const std::string& path = file_exists(nearby) ? nearby : *option.value;
  if (!file_exists(path)) {
    findings.add(Rule::not_checked, option.place, format("{} is not here, so the pool is not checked", quote(path)),
                 "lint from the folder that sbatch is run in");
    return std::nullopt;
  }
  const auto config = load_config(path);
  if (config) return *config;
  findings.add(Rule::eval_option, option.place, std::string(split(config.error().message, '\n').front()),
               "correct that file");
  return std::nullopt;
}

// The option that the resolver's message starts with.
const SlurmOption* blamed_option(const SlurmOptions& options, std::string_view message) {
  return options.find(message.substr(0, message.find_first_of("= ")).substr(message.starts_with("--") ? 2 : 0));
}

}  // namespace

bool sizes_the_pool(const SlurmOption& option) {
  Options options;
  return is_eval_option(option) && apply_option(options, option.name, "1") && options.has_resources();
}

bool has_other_plugins(const Site* site) {
  return site != nullptr && !std::ranges::all_of(site->plugstack.plugins, &PluginEntry::is_ours);
}

std::optional<Options> read_eval_options(const SlurmOptions& options, Findings& findings) {
  Options ours;
  bool known = true;
  for (const SlurmOption& option : options.all) {
    if (!is_eval_option(option)) continue;
    const auto applied = apply_option(ours, option.name, *option.value);
    known = known && applied;
    if (applied || option.value->find('$') != std::string::npos) continue;
    findings.add(Rule::eval_option, option.place, applied.error().message, "correct the value");
  }
  return known ? std::optional(ours) : std::nullopt;
}

void refuse_pool_options(const SlurmOptions& options, Findings& findings) {
  const auto option = std::ranges::find_if(options.all, sizes_the_pool);
  if (option == options.all.end()) return;
  findings.add(Rule::eval_option, option->place, format("the plugin refuses --{} in a heterogeneous job", option->name),
               "submit the components as jobs of their own, or size them with --mem");
}

void check_job(const SlurmOptions& options, const Evaluator* evaluator, const Site* site, Findings& findings) {
  auto ours = read_eval_options(options, findings);
  auto request = read_request(options);
  if (!ours || !request || (evaluator != nullptr && !evaluator->valid)) return;
  std::optional<Config> config = Config{};
  if (evaluator != nullptr) {
    config = evaluator->config;
    ours->config = evaluator->place.source->path();
  } else if (ours->config) {
    config = read_named_config(*options.find("eval-config"), findings);
  }
  if (!config) return;

  auto first = std::ranges::find_if(options.all, sizes_the_pool);
  if (first == options.all.end()) first = std::ranges::find_if(options.all, is_eval_option);
  const Place pool = evaluator != nullptr ? evaluator->place : first != options.all.end() ? first->place : Place{};
  const auto resolved = resolve(*ours, *config, *request);
  if (!resolved) {
    const SlurmOption* blamed = blamed_option(options, resolved.error().message);
    return findings.add(Rule::eval_option, blamed != nullptr ? blamed->place : pool, resolved.error().message,
                        "`seval plan` with the same options shows what is needed");
  }
  if (resolved->reserve_memory) request->memory = resolved->reserve_memory;
  if (resolved->reserve_cpus) request->cpus_per_task = resolved->reserve_cpus;
  if (site != nullptr) check_fit({options, *request, pool}, *site, findings);
}

}  // namespace seval

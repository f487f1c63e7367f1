// seval env: shows what the environment rules changed, or applies them in a shell that no plugin reached.
#include <cstdlib>

#include "core/options.hpp"
#include "core/text.hpp"
#include "node/environment.hpp"
#include "node/system.hpp"
#include "seval/arguments.hpp"
#include "seval/live_site.hpp"
#include "seval/login_share.hpp"
#include "seval/report/table.hpp"

namespace seval {
namespace {

// A login must not hang on a controller that is down.
constexpr Milliseconds login_patience = 5000;

Context guess_context(const Variables& variables) {
  if (variables.find("SLURM_STEP_NUM_TASKS")) return Context::task;
  if (!variables.find("SLURM_JOBID")) return Context::login;
  return variables.find("SLURM_PROCID") ? Context::batch : Context::salloc;
}

LoginShare ask_login_share(Count job) {
  setenv("SLURM_TIME_FORMAT", "%s", 1);
  const auto details =
      output_of({.command = {"scontrol", "--details", "show", "job", std::to_string(job)}, .timeout = login_patience});
  if (!details) say(format("job {}'s CPUs and memory are not known: {}", job, details.error().message));
  return read_login_share(details.value_or(""), job, host_name());
}

Facts gather_shell_facts(const Variables& variables, Count job) {
  Facts facts{.host = inspect_host(), .node = std::string(variables.find("SLURMD_NODENAME").value_or(host_name()))};
  auto& own = facts.situation;
  if (const auto known = read_history(variables).situation; known && known->job == job) {
    own = *known;
    return facts;
  }
  const auto share = ask_login_share(job);
  own = {.context = guess_context(variables),
         .job = job,
         .cpus = share.cpus > 0 ? share.cpus : facts.host.allowed_cpus,
         .memory = share.memory,
         .gpus = count_visible_gpus(variables, share.gpus),
         .rules = settings_of(read_live_site(find_slurm_conf()).get()).env};
  if (own.context == Context::salloc) {  // which runs outside the allocation
    own.cpus = 0;
    own.memory = 0;
  }
  facts.end_time = share.end_time;
  facts.asked_end_time = share.cpus > 0 && lacks_end_time(variables, own.rules, job);
  return facts;
}

std::string as_shell_commands(const Patch& patch) {
  std::string commands;
  for (const auto& [name, value] : patch) {
    commands += value ? format("export {}={};\n", shell_quote(name), shell_quote(*value))
                      : format("unset {};\n", shell_quote(name));
  }
  return commands;
}

int export_rules(const Options& options) {
  const auto variables = own_variables();
  const auto job = to_integer<Count>(variables.text("SLURM_JOB_ID"));
  if (!job) return 0;
  auto facts = gather_shell_facts(variables, *job);
  facts.situation.rules = join_rule_lists(facts.situation.rules, options.env.value_or(""));
  if (options.memory_per_worker) facts.situation.memory_per_worker = *options.memory_per_worker;
  print(as_shell_commands(patch_for_process(variables, facts)));
  return 0;
}

int show_changes() {
  const auto history = read_history(own_variables());
  if (history.changes.empty()) {
    const bool unreached = !history.situation && !variable("SLURM_JOB_ID").empty();
    print(format("No rule has changed a variable here.{}\n",
                 unreached ? R"x( To apply the rules: eval "$(seval env --export)")x" : ""));
    return 0;
  }
  std::vector<TextRow> rows{{"VARIABLE", "VALUE", "WAS", "RULE", "WHY"}};
  for (const auto& change : history.changes) {
    rows.push_back({printable(change.name), printable(change.value.value_or("(unset)")),
                    printable(change.old.value_or("(unset)")), change.rule, std::string(rule_reason(change.rule))});
  }
  constexpr std::size_t widest_column = 44;
  print(join(aligned_lines(std::move(rows), widest_column), "\n") + '\n');
  return 0;
}

}  // namespace

int run_env(Words words) {
  bool exports = false;
  Options options;
  Arguments arguments("env", "Show each variable that the environment rules changed, its old value and why.");
  arguments.flag("--export", exports, R"x(Print shell commands that apply the rules: eval "$(seval env --export)")x");
  for (const auto& spec : option_table()) {
    const std::string_view name = spec.name;
    if (name != "eval-env" && name != "eval-mem-per-worker") continue;
    const auto store = [&options, name](std::string_view value) { return apply_option(options, name, value); };
    arguments.option(format("--{}", name), spec.value_name, store, spec.help);
  }
  if (const auto stop = arguments.parse(words)) return *stop;
  if (exports) return export_rules(options);
  if (!options.env && !options.memory_per_worker) return show_changes();
  say("--eval-env and --eval-mem-per-worker need --export");
  return usage_error;
}

}  // namespace seval

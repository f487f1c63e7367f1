#include "core/plan.hpp"

#include <algorithm>
#include <csignal>

#include "core/environment.hpp"
#include "core/text.hpp"

namespace seval {
namespace {

constexpr Bytes script_headroom = 256 * mebibyte;
constexpr Bytes headroom_per_job = 8 * mebibyte;

// An amount that the user asked Slurm for, and the options that say so.
template <class T>
struct Asked {
  T amount{};
  std::string source{};
};

// Role flag, shared flag, role key, shared key. 0 if none is given.
template <class T>
T pick_value(const Options& options, const Config& config, Role role, std::optional<T> RoleValues::*member,
             std::string_view flag, std::string_view key, std::string& origin) {
  const auto prefix = [](Role from, char dash) {
    return from == Role::shared ? "" : format("{}{}", name_of(from), dash);
  };
  for (const Role from : {role, Role::shared}) {
    if (const auto& value = options.roles[from].*member) {
      origin = format("--eval-{}{}", prefix(from, '-'), flag);
      return *value;
    }
  }
  for (const Role from : {role, Role::shared}) {
    if (const auto& value = config.roles[from].*member) {
      origin = format("evaluator.{}{}", prefix(from, '_'), key);
      return *value;
    }
  }
  origin = "default";
  return 0;
}

void pick_shares(const Options& options, const Config& config, Resolution& out) {
  for (const Role role : all_roles) {
    Origins& from = out.origins[role];
    out.plan.roles[role] = {
        .jobs = pick_value(options, config, role, &RoleValues::jobs, "jobs", "jobs", from.jobs),
        .cores = pick_value(options, config, role, &RoleValues::cores, "cores-per-job", "cores_per_job", from.cores),
        .memory = pick_value(options, config, role, &RoleValues::memory, "mem-per-job", "memory_per_job", from.memory)};
  }
  auto& [shared, build, verify] = out.plan.roles;
  shared.jobs = std::max(shared.jobs, 1U);
  build.jobs = std::max(build.jobs, 1U);
  if (verify.jobs == 0 && build.cores > 0 && verify.cores > 0) {
    verify.jobs = std::min(build.jobs * build.cores / verify.cores, largest_count);
    out.origins.verify.jobs = format("{} x {} build cores / {}", build.jobs, build.cores, verify.cores);
  }
  verify.jobs = std::max(verify.jobs, 1U);
}

void keep_one_job(Role role, Resolution& out) {
  Share share = out.plan.roles[role];
  Origins origins = out.origins[role];
  share.jobs = 1;
  origins.jobs = "a lone srun";
  out.plan.roles = {share, share, share};
  out.origins = {origins, origins, origins};
}

// The role for which `measure` is largest.
template <class Measure>
const Share& largest_share(const Plan& plan, Measure measure) {
  return plan.roles[*std::max_element(all_roles.begin(), all_roles.end(), [&](Role left, Role right) {
    return measure(plan.roles[left]) < measure(plan.roles[right]);
  })];
}

Bytes default_headroom(const Plan& plan) { return script_headroom + headroom_per_job * most_jobs(plan); }

// Slurm counts a step's memory in whole MiB.
Bytes pool_memory(const Share& share) { return share.jobs * round_up(share.memory, mebibyte); }

Asked<Bytes> needed_memory(const Plan& plan) {
  const Share& share = largest_share(plan, pool_memory);
  if (share.memory == 0) return {};
  const Bytes total = round_up(pool_memory(share) + plan.headroom, mebibyte);
  const std::string headroom = plan.headroom > 0 ? format(" + {} headroom", format_size(plan.headroom)) : "";
  return {total, format("{} x {}{} = {}M", share.jobs, format_size(share.memory), headroom, total / mebibyte)};
}

// One task in all is the shape that the plan itself asks for, so the usual `--ntasks=1` changes nothing.
bool lays_out_tasks(const Request& request) {
  if (request.tasks) return *request.tasks > 1;
  if (request.tasks_per_node) return *request.tasks_per_node > 1 || request.nodes.value_or(1) > 1;
  return request.tasks_per_gpu || request.tasks_by_hardware;
}

Count cpus_in_a_core(const Request& request) {
  return std::max(std::min(request.threads_per_core, request.threads_to_use.value_or(largest_count)), 1U);
}

// Nothing if the user left CPUs to us; an amount of 0 if only the node can tell.
std::optional<Asked<std::uint64_t>> users_cpus(const Request& request, const Plan& plan) {
  const std::uint64_t tasks = tasks_on_a_node(request);
  if (request.cpus_per_gpu) {
    return {{std::uint64_t{*request.cpus_per_gpu} * plan.gpus,
             format("--cpus-per-gpu={} x {} GPUs", *request.cpus_per_gpu, plan.gpus)}};
  }
  const Count each = request.cpus_per_task.value_or(1);
  if (plan.has_layout) return {{tasks * each, format("{} tasks a node x --cpus-per-task={}", tasks, each)}};
  if (request.cpus_per_task) return {{each, format("--cpus-per-task={}", each)}};
  return std::nullopt;
}

Status plan_cpus(const Request& request, Resolution& out) {
  const auto own = users_cpus(request, out.plan);
  const Count threads = cpus_in_a_core(request);
  const auto cpus = static_cast<Count>(std::min<std::uint64_t>(own ? own->amount : 0, largest_count));
  // Slurm gives jobs and steps whole cores, so steps that run side by side cannot share one.
  const auto unit = [&](const Share& share) { return share.jobs > 1 && !out.plan.has_layout ? threads : 1; };
  for (const Role role : all_roles) {
    Share& share = out.plan.roles[role];
    if (share.cores > 0) continue;
    share.cores = std::max(cpus / share.jobs / unit(share) * unit(share), 1U);
    if (cpus > 0) out.origins[role].cores = format("{} CPUs / {} jobs", cpus, share.jobs);
  }
  const auto pool_cpus = [&](const Share& share) {
    return std::uint64_t{share.jobs} * round_up(share.cores, unit(share));
  };
  const Share& share = largest_share(out.plan, pool_cpus);
  const std::uint64_t needed = pool_cpus(share);
  const std::string rounding = share.cores % unit(share) == 0 ? "" : format(" (whole cores of {} threads)", threads);
  out.cpu_arithmetic = format("{} x {}{} = {}", share.jobs, needed / share.jobs, rounding, needed);
  if (needed > largest_count) return fail("{} CPUs is more than Slurm's {}", out.cpu_arithmetic, largest_count);
  out.needed_cpus = static_cast<Count>(needed);
  if (!own) out.reserve_cpus = out.needed_cpus;
  if (cpus > 0 && round_up(cpus, threads) < needed && !request.exclusive) {
    return fail("{} gives {} CPUs, but the evaluator jobs need {}; ask for more, or leave it out", own->source, cpus,
                out.cpu_arithmetic);
  }
  return {};
}

// Nothing if the user left memory to us; an amount of 0 if only the node can tell.
std::optional<Asked<Bytes>> users_memory(const Request& request, const Resolution& out) {
  if (request.memory) return {{*request.memory, format("--mem={}", format_size(*request.memory))}};
  const auto times = [&](std::string_view option, Bytes size, std::uint64_t count, std::string_view things) {
    count = request.exclusive ? 0 : std::min<std::uint64_t>(count, largest_count);
    return Asked<Bytes>{std::min(size, largest_size) * count,
                        format("--{}={} x {} {}", option, format_size(size), count, things)};
  };
  if (request.memory_per_gpu) return times("mem-per-gpu", *request.memory_per_gpu, out.plan.gpus, "GPUs");
  if (!request.memory_per_cpu) return std::nullopt;
  const auto own = users_cpus(request, out.plan);
  const std::uint64_t cpus = own ? own->amount : out.needed_cpus;
  return times("mem-per-cpu", *request.memory_per_cpu, round_up<std::uint64_t>(cpus, cpus_in_a_core(request)), "CPUs");
}

Status plan_memory(const Options& options, const Request& request, Resolution& out) {
  Plan& plan = out.plan;
  plan.headroom = options.headroom.value_or(request.lone_step ? 0 : default_headroom(plan));
  plan.whole_node = request.memory == 0U;
  out.headroom_origin = options.headroom    ? "--eval-headroom"
                        : request.lone_step ? "a lone srun"
                                            : format("256M + 8M x {} jobs", most_jobs(plan));
  const auto needed = needed_memory(plan);
  if (needed.amount > largest_size) return fail("{} is more than {}", needed.source, format_size(largest_size));
  out.needed_memory = needed.amount;
  out.memory_arithmetic = needed.source;
  for (const Role role : all_roles) {
    if (plan.roles[role].memory > 0) continue;
    out.origins[role].memory = format("(the job's memory - headroom) / {} jobs", plan.roles[role].jobs);
  }

  const auto own = users_memory(request, out);
  if (!own && needed.amount > 0) out.reserve_memory = needed.amount;
  if (const auto job = own.value_or(needed); job.amount > 0) {
    if (auto fits = fit_to_memory(plan, job.amount, job.source); !fits) return fits;
  }
  if (needed.amount == 0 && !request.lone_step)
    out.notes.push_back("no memory per job is set, so " + describe_shares(plan));
  return {};
}

Status plan_teardown(const Options& options, const Request& request, Plan& plan) {
  plan.teardown = options.teardown.value_or(0);
  plan.teardown_signal = options.teardown_signal.value_or(0);
  plan.teardown_stop = options.teardown_stop.value_or(TeardownStop::steps);
  if (!options.teardown && (options.teardown_signal || options.teardown_stop)) {
    return fail("--eval-teardown-{} needs --eval-teardown=TIME", options.teardown_signal ? "signal" : "stop");
  }
  if (request.time_limit > 0 && plan.teardown >= request.time_limit) {
    return fail("--eval-teardown={} leaves no time for work in a time limit of {} (a bare number is minutes)",
                format_slurm_time(plan.teardown), format_slurm_time(request.time_limit));
  }
  return {};
}

}  // namespace

Result<Resolution> resolve(const Options& options, const Config& config, const Request& request) {
  Resolution out;
  out.plan = {.has_options = options.any_given,
              .has_resources = options.has_resources(),
              .oom = options.oom.value_or(OomPolicy::stop),
              .env = options.env.value_or(""),
              .memory_per_worker = options.memory_per_worker.value_or(0),
              .idle_timeout = config.idle_timeout,
              .cpu_tag = config.cpu_tag,
              .warning_signal = request.warning_signal,
              .warning_lead = request.warning_lead};
  if (auto planned = plan_teardown(options, request, out.plan); !planned) return planned.error();
  if (options.role && !request.lone_step) return fail("--eval-role picks the role of one step: give it to srun");
  out.plan.gpus = gpus_on_a_node(request);
  if (!out.plan.has_resources) return out;

  out.plan.has_layout = lays_out_tasks(request);

  pick_shares(options, config, out);
  if (request.lone_step) keep_one_job(options.role.value_or(Role::shared), out);
  if (auto planned = plan_cpus(request, out); !planned) return planned.error();
  if (auto planned = plan_memory(options, request, out); !planned) return planned.error();
  return out;
}

Result<Plan> amend_plan(Plan plan, const Options& options, const Config& config, const Request& job) {
  if (options.teardown_signal) return fail("--eval-teardown-signal warns the batch script: give it to sbatch");
  plan.has_options = plan.has_options || options.any_given;
  plan.teardown = options.teardown.value_or(plan.teardown);
  plan.teardown_stop = options.teardown_stop.value_or(plan.teardown_stop);
  if (options.teardown_stop && plan.teardown == 0) return fail("--eval-teardown-stop needs --eval-teardown=TIME");
  plan.oom = options.oom.value_or(plan.oom);
  if (options.env) plan.env = join_rule_lists(plan.env, *options.env);
  plan.memory_per_worker = options.memory_per_worker.value_or(plan.memory_per_worker);
  if (config.idle_timeout) plan.idle_timeout = config.idle_timeout;
  if (config.cpu_tag) plan.cpu_tag = config.cpu_tag;
  if (!options.has_resources()) return plan;

  Resolution own;
  pick_shares(options, config, own);
  if (!plan.has_resources) {
    plan.has_resources = true;
    plan.has_layout = lays_out_tasks(job);
    plan.gpus = gpus_on_a_node(job);
    plan.headroom = default_headroom(own.plan);
  }
  plan.headroom = options.headroom.value_or(plan.headroom);
  for (const Role role : all_roles) {
    Share& share = plan.roles[role];
    const Share& given = own.plan.roles[role];
    if (share.jobs == 0 || own.origins[role].jobs != "default") share.jobs = given.jobs;
    if (given.memory > 0) share.memory = given.memory;
    if (given.cores > 0) share.cores = given.cores;
    if (share.cores == 0) share.cores = std::clamp(job.cpus_per_task.value_or(1) / share.jobs, 1U, largest_count);
  }
  return plan;
}

Count most_jobs(const Plan& plan) {
  return largest_share(plan, [](const Share& share) { return share.jobs; }).jobs;
}

bool lacks_memory(const Plan& plan) {
  return plan.has_resources &&
         std::any_of(all_roles.begin(), all_roles.end(), [&](Role role) { return plan.roles[role].memory == 0; });
}

Status check_plan(const Plan& plan) {
  const auto within = [](auto value, auto least, auto most) {
    return std::cmp_greater_equal(value, least) && std::cmp_less_equal(value, most);
  };
  const bool shares_fit = std::all_of(all_roles.begin(), all_roles.end(), [&](Role role) {
    const Share& share = plan.roles[role];
    const int least = plan.has_resources ? 1 : 0;
    return within(share.jobs, least, largest_count) && within(share.cores, least, largest_count) &&
           (share.memory == 0 || within(share.memory, mebibyte, largest_size));
  });
  if (!shares_fit || plan.headroom > largest_size || plan.memory_per_worker > largest_size ||
      plan.gpus > largest_count || !within(plan.teardown, 0, longest_time) ||
      !within(plan.warning_lead, 0, longest_time) || !within(plan.teardown_signal, 0, NSIG - 1) ||
      !within(plan.warning_signal, 0, NSIG - 1) || (plan.cpu_tag && !parse_label(*plan.cpu_tag))) {
    return fail("a value is out of range");
  }
  return plan.env.empty() ? Status{} : check_rule_list(plan.env);
}

Status fit_to_memory(Plan& plan, Bytes job_memory, std::string_view source) {
  if (const auto needed = needed_memory(plan); job_memory < needed.amount && !plan.whole_node) {
    return fail("{} gives {}M, but the evaluator jobs need {}; ask for --mem={}M or more", source,
                job_memory / mebibyte, needed.source, needed.amount / mebibyte);
  }
  return share_out_memory(plan, job_memory, source);
}

Status share_out_memory(Plan& plan, Bytes job_memory, std::string_view source) {
  const Bytes pool = std::min(job_memory - std::min(job_memory, plan.headroom), largest_size);
  for (const Role role : all_roles) {
    Share& share = plan.roles[role];
    if (share.memory == 0) share.memory = pool / share.jobs / mebibyte * mebibyte;
    if (share.memory == 0) {
      return fail(
          "{} gives {}M, which less {} of headroom leaves nothing for {} evaluator jobs; set --eval-mem-per-job",
          source, job_memory / mebibyte, format_size(plan.headroom), share.jobs);
    }
  }
  return {};
}

std::string describe_shares(const Plan& plan) {
  std::vector<std::string> parts;
  for (const Role role : all_roles) {
    const Share& share = plan.roles[role];
    if (role != Role::shared && share.jobs == plan.roles.shared.jobs && share.memory == plan.roles.shared.memory)
      continue;
    const std::string memory = share.memory > 0
                                   ? format_size(share.memory)
                                   : format("(the job's memory - {}) / {}", format_size(plan.headroom), share.jobs);
    parts.push_back(format("each {} job gets {} ({} at once)", role == Role::shared ? "evaluator" : name_of(role),
                           memory, share.jobs));
  }
  return join(parts, "; ");
}

}  // namespace seval

#include "core/environment_rules.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace seval {
namespace {

// Each stands for the variables SLURM_NAME and SLURM_NAME_*.
constexpr auto parent_step_families = std::to_array<std::string_view>(
    {"STEP", "STEPID", "SRUN_COMM", "SRUN_TLS_CERT", "LAUNCH_NODE_IPADDR", "PTY", "LABELIO"});
constexpr auto parent_job_families = std::to_array<std::string_view>({"ARBITRARY_NODELIST",
                                                                      "ARRAY",
                                                                      "CONTAINER",
                                                                      "CPUS_ON_NODE",
                                                                      "CPUS_PER",
                                                                      "CPU_FREQ_REQ",
                                                                      "DISTRIBUTION",
                                                                      "DIST_PLANESIZE",
                                                                      "GPUS",
                                                                      "GPU_BIND",
                                                                      "GPU_FREQ",
                                                                      "GTIDS",
                                                                      "HET_SIZE",
                                                                      "JOB_ACCOUNT",
                                                                      "JOB_CPUS_PER_NODE",
                                                                      "JOB_DEPENDENCY",
                                                                      "JOB_END_TIME",
                                                                      "JOB_GPUS",
                                                                      "JOB_LICENSES",
                                                                      "JOB_NAME",
                                                                      "JOB_NICS",
                                                                      "JOB_NODELIST",
                                                                      "JOB_NUM_NODES",
                                                                      "JOB_PARTITION",
                                                                      "JOB_QOS",
                                                                      "JOB_RESERVATION",
                                                                      "JOB_SEGMENT_SIZE",
                                                                      "JOB_START_TIME",
                                                                      "LOCALID",
                                                                      "MEM_PER",
                                                                      "NETWORK",
                                                                      "NNODES",
                                                                      "NODEID",
                                                                      "NODELIST",
                                                                      "NODE_ALIASES",
                                                                      "NPROCS",
                                                                      "NTASKS",
                                                                      "OOM_KILL_STEP",
                                                                      "OVERCOMMIT",
                                                                      "PACK_SIZE",
                                                                      "PROCID",
                                                                      "RESTART_COUNT",
                                                                      "RESV_PORTS",
                                                                      "SHARDS_ON_NODE",
                                                                      "STEPMGR",
                                                                      "TASKS_PER_NODE",
                                                                      "TASK_PID",
                                                                      "THREADS_PER_CORE",
                                                                      "TOPOLOGY_ADDR",
                                                                      "TRES_BIND",
                                                                      "TRES_PER_TASK"});

bool in_family(std::string_view name, std::span<const std::string_view> families) {
  name.remove_prefix(std::string_view("SLURM_").size());
  return std::any_of(families.begin(), families.end(), [name](std::string_view family) {
    return name.starts_with(family) && (name.size() == family.size() || name[family.size()] == '_');
  });
}

// Slurm's own value starts with that of NAME_VERBOSE. Any other, such as "none", is the user's setting.
void drop_binding(RuleEditor& editor, const std::string& name) {
  const auto verbosity = editor.variables().find(name + "_VERBOSE");
  if (!verbosity) return;
  if (editor.variables().text(name).starts_with(*verbosity)) editor.replace(name, std::nullopt);
  for (const auto& part : editor.variables().names_starting(name + "_")) editor.replace(part, std::nullopt);
}

void drop_parent_step(RuleEditor& editor) {
  for (const auto& name : editor.variables().names_starting("SLURM_")) {
    if (in_family(name, parent_step_families)) editor.replace(name, std::nullopt);
  }
  drop_binding(editor, "SLURM_CPU_BIND");
  drop_binding(editor, "SLURM_MEM_BIND");
}

// For jobs that a step submitted without sbatch, through the library or REST.
void rule_nested(const Facts& facts, RuleEditor& editor) {
  if (facts.situation.context == Context::batch && editor.variables().find("SLURM_SRUN_COMM_PORT"))
    drop_parent_step(editor);
}

// The number in "cpu=4" or "cpu:4" among the resources of SLURM_TRES_PER_TASK.
std::string_view tres_cpus(std::string_view resources) {
  while (!resources.empty()) {
    const auto part = take_until(resources, ',');
    if (part.starts_with("cpu=") || part.starts_with("cpu:")) return part.substr(4);
  }
  return {};
}

void match_tres_to_cpus(RuleEditor& editor) {
  const auto resources = editor.variables().text("SLURM_TRES_PER_TASK");
  const auto stated = tres_cpus(resources);
  const Count cpus = editor.number("SLURM_CPUS_PER_TASK");
  if (stated.empty() || cpus == 0) return;
  const auto start = static_cast<std::size_t>(stated.data() - resources.data());
  editor.replace("SLURM_TRES_PER_TASK", std::string(resources).replace(start, stated.size(), std::to_string(cpus)));
}

void rule_tres(const Facts& facts, RuleEditor& editor) {
  if (facts.situation.context != Context::login) match_tres_to_cpus(editor);
}

bool is_step_task(const Facts& facts) {
  return facts.situation.context == Context::task || facts.situation.context == Context::launcher;
}

// In Slurm mode JAX takes only the GPU numbered SLURM_LOCALID, unless it is given a list.
void keep_every_gpu(const Facts& facts, RuleEditor& editor) {
  if (facts.situation.gpus < 2) return;
  std::string list = "0";
  for (Count gpu = 1; gpu < facts.situation.gpus; ++gpu) list += format(",{}", gpu);
  editor.offer("JAX_LOCAL_DEVICE_IDS", list);
}

void rule_single(const Facts& facts, RuleEditor& editor) {
  if (is_step_task(facts)) return;
  editor.replace("SLURM_NTASKS", "1");
  editor.replace("SLURM_NPROCS", "1");
  editor.offer("SLURM_STEP_NODELIST", facts.node);
  editor.offer("SLURM_PROCID", 0);
  editor.offer("SLURM_LOCALID", 0);
  keep_every_gpu(facts, editor);
}

void rule_jax(const Facts& facts, RuleEditor& editor) {
  const Context context = facts.situation.context;
  if (context == Context::batch && editor.number("SLURM_NTASKS") == 1 && editor.number("SLURM_JOB_NUM_NODES") == 1 &&
      facts.situation.gpus <= 1) {
    editor.offer("SLURM_STEP_NODELIST", facts.node);
  }
  if ((context == Context::salloc || context == Context::login) && !editor.variables().find("SLURM_LOCALID")) {
    editor.offer("SLURM_LOCALID", 0);
    keep_every_gpu(facts, editor);
  }
}

void rule_end_time(const Facts& facts, RuleEditor& editor) {
  if (facts.end_time) editor.offer("SLURM_JOB_END_TIME", std::to_string(*facts.end_time));
}

// How many workers fit the process's CPUs and memory. Zero where it has no share of its own.
Count worker_count(const Facts& facts) {
  const auto& own = facts.situation;
  const Count cpus = std::min(own.cpus, facts.host.allowed_cpus);
  if (own.memory == 0 || own.memory_per_worker == 0) return cpus;
  return static_cast<Count>(std::min<Bytes>(cpus, std::max<Bytes>(own.memory / own.memory_per_worker, 1)));
}

// Corrects a program that would by itself arrive at `assumed` workers.
void offer_if_fewer(const Facts& facts, RuleEditor& editor, std::string_view name, Count assumed) {
  const Count workers = worker_count(facts);
  if (workers > 0 && workers < assumed) editor.offer(name, workers);
}

void rule_pytest(const Facts& facts, RuleEditor& editor) {
  // With psutil, xdist counts cores and not threads; never raise that.
  const Count workers = worker_count(facts);
  if (workers > 0 && workers < facts.host.cpus) {
    editor.offer("PYTEST_XDIST_AUTO_NUM_WORKERS", std::min(workers, facts.host.cores));
  }
}

void rule_python(const Facts& facts, RuleEditor& editor) {
  if (!facts.situation.feeds_ranks) offer_if_fewer(facts, editor, "PYTHON_CPU_COUNT", facts.host.cpus);
}

void rule_julia(const Facts& facts, RuleEditor& editor) {
  offer_if_fewer(facts, editor, "JULIA_CPU_THREADS", facts.host.cpus);
}

void rule_pools(const Facts& facts, RuleEditor& editor) {
  for (const auto* name : {"LOKY_MAX_CPU_COUNT", "RAYON_NUM_THREADS", "CARGO_BUILD_JOBS"}) {
    offer_if_fewer(facts, editor, name, facts.host.allowed_cpus);
  }
}

// Ray's own proportion, least size and cap.
Bytes ray_store_size(Bytes memory) { return std::clamp<Bytes>(memory * 3 / 10, 75 * mebibyte, 200'000'000'000); }

void rule_ray_store(const Facts& facts, RuleEditor& editor) {
  if (facts.situation.memory == 0) return;
  editor.offer("RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES", ray_store_size(facts.situation.memory));
}

void rule_ray(const Facts& facts, RuleEditor& editor) {
  const Count workers = worker_count(facts);
  const Bytes memory = facts.situation.memory;
  if (workers == 0) return;
  const auto rest = memory > ray_store_size(memory) ? format(R"(,"memory":{})", memory - ray_store_size(memory)) : "";
  editor.offer("RAY_OVERRIDE_RESOURCES", format(R"({{"CPU":{}{}}})", workers, rest));
}

void rule_threads(const Facts& facts, RuleEditor& editor) {
  Count threads = worker_count(facts);
  if (facts.situation.feeds_ranks) threads = std::min(threads, std::max<Count>(facts.situation.cpus_per_task, 1));
  if (threads > 0) editor.offer("OMP_NUM_THREADS", threads);
}

void rule_build(const Facts& facts, RuleEditor& editor) {
  const Count workers = worker_count(facts);
  if (workers == 0) return;
  editor.offer("MAKEFLAGS", format("-j{}", workers));
  editor.offer("CMAKE_BUILD_PARALLEL_LEVEL", workers);
  editor.offer("CTEST_PARALLEL_LEVEL", workers);
}

// Every node must reach the same port without talking. The range lies below the kernel's ephemeral ports, and its
// length is prime, so no stride of job or step numbers shortens the cycle.
std::uint64_t rendezvous_port(std::uint64_t job, std::uint64_t step) { return 20000 + (job * 127 + step) % 12763; }

void rule_torch(const Facts& facts, RuleEditor& editor) {
  if (facts.situation.context != Context::task) return;
  editor.offer("RANK", editor.number("SLURM_PROCID"));
  editor.offer("WORLD_SIZE", editor.number("SLURM_STEP_NUM_TASKS"));
  editor.offer("LOCAL_RANK", editor.number("SLURM_LOCALID"));
  editor.offer("LOCAL_WORLD_SIZE", facts.situation.local_tasks);
  editor.offer("MASTER_ADDR", first_host(editor.variables().text("SLURM_STEP_NODELIST")));
  editor.offer("MASTER_PORT", rendezvous_port(facts.situation.job, facts.situation.step));
}

void rule_srun_cpus(const Facts& facts, RuleEditor& editor) {
  if (facts.situation.cpus_per_task > 0) editor.offer("SRUN_CPUS_PER_TASK", facts.situation.cpus_per_task);
}

constexpr auto rule_table = std::to_array<EnvironmentRule>({
    {"nested", true, Lifetime::always, rule_nested, "it described the job that submitted this one"},
    {"tres", true, Lifetime::always, rule_tres, "srun dies if it disagrees with SLURM_CPUS_PER_TASK"},
    {"single", false, Lifetime::process, rule_single, "one process runs here; srun gets Slurm's values back"},
    {"jax", true, Lifetime::process, rule_jax, "JAX needs it once SLURM_JOB_ID is set"},
    {"end-time", true, Lifetime::job, rule_end_time, "Slurm does not give the job's end time here"},
    {"pytest", true, Lifetime::command, rule_pytest, "pytest -n auto counts the node's cores"},
    {"python", true, Lifetime::command, rule_python, "os.cpu_count() counts the node's CPUs"},
    {"julia", true, Lifetime::command, rule_julia, "Julia counts the node's CPUs"},
    {"pools", true, Lifetime::command, rule_pools, "this process may run on more CPUs than its share"},
    {"ray-store", true, Lifetime::command, rule_ray_store, "Ray's object store takes 30% of the node's memory"},
    {"torch", false, Lifetime::process, rule_torch, "torch.distributed reads no Slurm variable"},
    {"threads", false, Lifetime::command, rule_threads, "OpenMP starts a thread for each CPU that it may run on"},
    {"build", false, Lifetime::command, rule_build, "make, CMake and CTest use one CPU"},
    {"ray", false, Lifetime::command, rule_ray, "Ray schedules for the whole node"},
    {"srun-cpus", false, Lifetime::step, rule_srun_cpus, "srun ignores the job's -c on Slurm 22.05 and 23.02"},
});

}  // namespace

std::span<const EnvironmentRule> environment_rules() { return rule_table; }

Count RuleEditor::number(std::string_view name) const { return to_integer<Count>(variables_.text(name)).value_or(0); }

void RuleEditor::offer(std::string_view name, std::string_view value) {
  if (!variables_.find(name)) replace(name, std::string(value));
}

void RuleEditor::replace(std::string_view name, const std::optional<std::string>& value) {
  const auto old = variables_.find(name);
  if (old == value) return;
  std::erase_if(changes_, [name](const Change& earlier) { return earlier.name == name; });
  changes_.push_back({std::string(rule_), std::string(name), value, std::optional<std::string>(old)});
  variables_.set(name, value);
}

void drop_parent_job(RuleEditor& editor) {
  drop_parent_step(editor);
  for (const auto& name : editor.variables().names_starting("SLURM_")) {
    const bool of_component =
        name.find("_HET_GROUP_") != std::string::npos || name.find("_PACK_GROUP_") != std::string::npos;
    if (of_component || in_family(name, parent_job_families)) editor.replace(name, std::nullopt);
  }
  // Any other value is the parent's --export.
  if (editor.variables().text("SLURM_EXPORT_ENV") != "ALL") editor.replace("SLURM_EXPORT_ENV", std::nullopt);
}

void follow_exported_cpus(Count job_cpus_per_task, RuleEditor& editor) {
  const auto stated = to_integer<Count>(tres_cpus(editor.variables().text("SLURM_TRES_PER_TASK")));
  if (stated == job_cpus_per_task) match_tres_to_cpus(editor);
}

std::string first_host(std::string_view list) {
  std::string host;
  while (true) {
    const auto end = list.find_first_of(",[");
    host += list.substr(0, end);
    if (end == std::string_view::npos || list[end] == ',') return host;
    list.remove_prefix(end + 1);
    const auto ranges = take_until(list, ']');
    host += ranges.substr(0, ranges.find_first_of(",-"));
  }
}

}  // namespace seval

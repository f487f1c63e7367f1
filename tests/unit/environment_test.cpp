#include "core/environment.hpp"

#include <map>
#include <random>
#include <set>

#include "catch.hpp"
#include "core/environment_rules.hpp"
#include "core/text.hpp"
#include "node/process.hpp"
#include "node/system.hpp"
#include "seval/login_share.hpp"

namespace seval {
namespace {

// An environment that patches are applied to, as a process's is.
struct TestEnvironment {
  std::map<std::string, std::string> values;

  template <class Function, class... Rest>
  TestEnvironment after(Function function, const Rest&... rest) const {
    std::vector<std::string> entries;
    entries.reserve(values.size());
    for (const auto& [name, value] : values) entries.push_back(name + '=' + value);
    const auto base = c_strings(entries);
    auto next = *this;
    for (const auto& [name, value] : function(Variables(base.data()), rest...)) {
      next.values.erase(name);
      if (value) next.values[name] = *value;
    }
    return next;
  }

  TestEnvironment in(const Facts& facts) const { return after(patch_for_process, facts); }

  TestEnvironment with(std::map<std::string, std::string> more) const {
    more.insert(values.begin(), values.end());
    return {more};
  }

  // The values of these variables, with - for one that is not set.
  std::string operator[](std::string_view list) const {
    std::vector<std::string> found;
    for (const auto name : split(list, ' ')) {
      const auto entry = values.find(std::string(name));
      found.push_back(entry == values.end() ? "-" : entry->second);
    }
    return join(found, " ");
  }
};

constexpr Host test_host{.cpus = 16, .cores = 16, .allowed_cpus = 16};
constexpr auto count_names = "PYTEST_XDIST_AUTO_NUM_WORKERS PYTHON_CPU_COUNT JULIA_CPU_THREADS";
constexpr auto jax_names = "SLURM_STEP_NODELIST SLURM_NTASKS SLURM_LOCALID JAX_LOCAL_DEVICE_IDS";

Facts facts_for(Context context, Count cpus, const std::string& rules = "") {
  return {.situation =
              {.context = context, .job = 7, .local_tasks = 1, .cpus = cpus, .memory = 56 * gibibyte, .rules = rules},
          .host = {.cpus = 16, .cores = 16, .allowed_cpus = cpus},
          .node = "n1"};
}

TestEnvironment batch_with(const std::string& tasks) {
  TestEnvironment start{{{"SLURM_JOB_ID", "7"}, {"SLURM_JOB_NUM_NODES", "1"}, {"SLURM_LOCALID", "0"}}};
  return tasks.empty() ? start : start.with({{"SLURM_NTASKS", tasks}});
}

TEST_CASE("a rule list is read from left to right") {
  CHECK(rule_is_on("", "jax"));
  CHECK_FALSE(rule_is_on("", "torch"));
  CHECK_FALSE(rule_is_on("torch,none", "torch"));
  CHECK(rule_is_on("none, Torch", "torch"));
  CHECK(rule_is_on("-ray", "ray-store"));
  CHECK(rule_is_on(join_rule_lists("-jax", "jax"), "jax"));
  CHECK(check_rule_list("none,-jax,srun-cpus"));
  for (const auto* bad : {"", "-", "jax,,ray", "-none", "+jax"}) CHECK_FALSE(check_rule_list(bad));
  CHECK(check_rule_list("tourch").error().message.find("did you mean torch") != std::string::npos);
}

TEST_CASE("counts follow the CPUs, the cores and the memory") {
  const auto start = batch_with("");
  CHECK(start.in(facts_for(Context::batch, 4))[count_names] == "4 4 4");
  CHECK(start.in(facts_for(Context::batch, 16))[count_names] == "- - -");
  CHECK(start.in(facts_for(Context::launcher, 4, "threads"))["PYTHON_CPU_COUNT OMP_NUM_THREADS"] == "- -");
  CHECK(batch_with("4").in(facts_for(Context::batch, 4, "threads"))["PYTHON_CPU_COUNT OMP_NUM_THREADS"] == "- 1");

  auto facts = facts_for(Context::batch, 12);
  facts.host.cores = 8;
  CHECK(start.in(facts)[count_names] == "8 12 12");
  CHECK(start.in(facts)["RAYON_NUM_THREADS"] == "-");
  facts.host.allowed_cpus = 16;
  CHECK(start.in(facts)["RAYON_NUM_THREADS"] == "12");

  facts = facts_for(Context::batch, 16);
  facts.situation.memory_per_worker = 14 * gibibyte;
  CHECK(start.in(facts)[count_names] == "4 4 4");
  facts.situation.memory_per_worker = 100 * gibibyte;
  CHECK(start.in(facts)[count_names] == "1 1 1");
}

TEST_CASE("our values are computed again, and the user's stay") {
  const auto batch = batch_with("").with({{"JULIA_CPU_THREADS", ""}}).in(facts_for(Context::batch, 8));
  const auto edited = batch.with({{"PYTHON_CPU_COUNT", "3"}});
  CHECK(edited.after(patch_for_srun).in(facts_for(Context::task, 2))[count_names] == "2 3 ");
  CHECK(edited.after(patch_for_command, test_host, 2U, Bytes{0})[count_names] == "2 3 ");
  CHECK(edited.after(patch_to_leave_job)[count_names] == "- 3 ");
}

TEST_CASE("a command keeps the job's choice of rules, and what it does not size itself") {
  auto facts = facts_for(Context::batch, 8, "-julia,single");
  facts.situation.memory_per_worker = gibibyte;
  const auto batch = batch_with("4").in(facts);
  CHECK(batch.after(patch_for_command, test_host, 0U, 3 * gibibyte)[count_names] == "3 - -");
  CHECK(batch.after(patch_for_command, test_host, 2U, Bytes{0})[count_names] == "2 2 -");
  CHECK(batch.after(patch_for_command, test_host, 2U, Bytes{0})["SLURM_NTASKS"] == "1");
}

TEST_CASE("JAX is helped only where it loses no GPU and waits for no peer") {
  auto facts = facts_for(Context::batch, 1);
  CHECK(batch_with("1").in(facts)[jax_names] == "n1 1 0 -");
  CHECK(batch_with("").in(facts)[jax_names] == "- - 0 -");
  CHECK(batch_with("4").in(facts)[jax_names] == "- 4 0 -");
  facts.situation.gpus = 2;
  CHECK(batch_with("1").in(facts)[jax_names] == "- 1 0 -");

  facts.situation.rules = "single";
  CHECK(batch_with("4").in(facts)[jax_names] == "n1 1 0 0,1");
  CHECK(batch_with("4").in(facts).after(patch_for_srun)[jax_names] == "- 4 0 -");
  CHECK(batch_with("").in(facts).after(patch_for_srun)[jax_names] == "- - 0 -");

  facts.situation = {.context = Context::login, .gpus = 3};
  CHECK(TestEnvironment().in(facts)[jax_names] == "- - 0 0,1,2");
}

TEST_CASE("a nested job loses what described its parent, and keeps settings") {
  const auto step = batch_with("4").with({{"SLURM_MEM_PER_NODE", "9"},
                                          {"SLURM_NTASKS_HET_GROUP_1", "2"},
                                          {"SLURM_CPU_BIND", "quiet,mask_cpu:0x1"},
                                          {"SLURM_CPU_BIND_VERBOSE", "quiet"},
                                          {"SLURM_EXPORT_ENV", "NONE"},
                                          {"SLURM_CONF", "c"},
                                          {"SLURM_STEPS_DONE", "s"}});
  const auto child = step.after(patch_for_submission);
  CHECK(child["SLURM_NTASKS SLURM_MEM_PER_NODE SLURM_NTASKS_HET_GROUP_1 SLURM_CPU_BIND SLURM_EXPORT_ENV"] ==
        "- - - - -");
  CHECK(child["SLURM_CONF SLURM_STEPS_DONE"] == "c s");
  CHECK(child.after(patch_for_srun)["SLURM_NTASKS"] == "-");

  const auto chosen = step.with({{"SLURM_CPU_BIND", "none"}, {"SLURM_EXPORT_ENV", "ALL"}});
  CHECK(chosen.after(patch_for_submission)["SLURM_CPU_BIND SLURM_EXPORT_ENV"] == "none ALL");
  CHECK(TestEnvironment{{{"SLURM_NTASKS", "2"}}}.after(patch_for_submission)["SLURM_NTASKS"] == "2");
}

TEST_CASE("the cpu part of SLURM_TRES_PER_TASK follows the job, then the script") {
  const auto batch = batch_with("")
                         .with({{"SLURM_CPUS_PER_TASK", "4"}, {"SLURM_TRES_PER_TASK", "gres/cpu:1,cpu:12,gres/gpu:1"}})
                         .in(facts_for(Context::batch, 4));
  CHECK(batch["SLURM_TRES_PER_TASK"] == "gres/cpu:1,cpu:4,gres/gpu:1");
  CHECK(batch.with({{"SLURM_CPUS_PER_TASK", "2"}}).after(patch_for_srun)["SLURM_TRES_PER_TASK"] ==
        "gres/cpu:1,cpu:2,gres/gpu:1");
  CHECK(batch.with({{"SLURM_TRES_PER_TASK", "cpu=3"}}).after(patch_for_srun)["SLURM_TRES_PER_TASK"] == "cpu=3");
}

TEST_CASE("the end time is asked for once in a job, even if it has none") {
  const auto lacks = [](const TestEnvironment& environment, Count job) {
    bool answer = false;
    environment.after([&](const Variables& variables) {
      answer = lacks_end_time(variables, "", job);
      return Patch{};
    });
    return answer;
  };
  CHECK(lacks(batch_with(""), 7));
  CHECK_FALSE(lacks(batch_with("").with({{"SLURM_JOB_END_TIME", "5"}}), 7));
  CHECK_FALSE(lacks(batch_with("").after(patch_for_end_time, 7U, std::nullopt).after(patch_for_srun), 7));

  const auto timed = batch_with("").after(patch_for_end_time, 7U, 900);
  CHECK(timed.after(patch_for_srun).in(facts_for(Context::task, 1))["SLURM_JOB_END_TIME"] == "900");
  CHECK(lacks(timed, 8));
  CHECK(timed.after(patch_for_end_time, 8U, std::nullopt)["SLURM_JOB_END_TIME"] == "-");
}

TEST_CASE("torch gets the first host, and a port that neighbouring jobs and steps do not share") {
  CHECK(first_host("n[09-12],gpu1") == "n09");
  CHECK(first_host("a-1,b[1-2]") == "a-1");
  CHECK(first_host("r[1,3]n[3-4]-ib") == "r1n3-ib");

  std::set<std::string> ports;
  auto facts = facts_for(Context::task, 1, "none,torch");
  for (facts.situation.job = 67'000'000; facts.situation.job < 67'000'100; ++facts.situation.job) {
    for (const Count step : {0U, 1U, 2U, 126U}) {
      facts.situation.step = step;
      ports.insert(TestEnvironment().in(facts)["MASTER_PORT"]);
    }
  }
  CHECK(ports.size() == 400);
  CHECK(batch_with("2").in(facts_for(Context::batch, 1, "torch"))["RANK MASTER_PORT"] == "- -");
}

TEST_CASE("any rules, anywhere: a second pass changes nothing, and leaving the job undoes all") {
  std::mt19937 random(4);
  for (int round = 0; round < 300; ++round) {
    auto facts =
        facts_for(static_cast<Context>(random() % names(Context{}).size()), static_cast<Count>(1 + random() % 16));
    for (const auto& rule : environment_rules()) {
      facts.situation.rules += format("{}{},", random() % 2 == 0 ? "-" : "", rule.name);
    }
    facts.situation.gpus = static_cast<Count>(random() % 3);
    facts.end_time = 900;
    const auto start = batch_with(random() % 2 == 0 ? "" : "3 . %")
                           .with({{"SLURM_CPUS_PER_TASK", "2"}, {"SLURM_NPROCS", ""}, {"MAKEFLAGS", "-k"}});
    const auto once = start.in(facts);
    CHECK(once["MAKEFLAGS"] == "-k");
    CHECK(once.in(facts).values == once.values);
    CHECK(once.after(patch_to_leave_job).values == start.values);
  }
}

TEST_CASE("a damaged SEVAL_ENV is ignored") {
  for (const auto* damaged : {" . ", "set by=nothing name=A to=1 .", "env cpus=x . set", "%"}) {
    CHECK(batch_with("")
              .with({{"SEVAL_ENV", damaged}, {"A", "1"}})
              .in(facts_for(Context::batch, 2))["A JULIA_CPU_THREADS"] == "1 2");
  }
}

TEST_CASE("a login takes its own node's share of its own array task") {
  constexpr std::string_view details =
      "JobId=8 ArrayJobId=7\n     Nodes=n1 CPU_IDs=0 Mem=1 GRES=\n\n"
      "JobId=7 ArrayJobId=7\n   RunTime=00:00:01 TimeLimit=00:10:00\n   StartTime=300 EndTime=900 Deadline=N/A\n"
      "     Nodes=n[1-2] CPU_IDs=0-3,8 Mem=500 GRES=gpu:a100:2(IDX:0,3)\n     Nodes=n3 CPU_IDs=0-1 Mem=900 GRES=\n";
  const auto own = read_login_share(details, 7, "n2.example.org");
  CHECK(std::tuple(own.cpus, own.memory, own.gpus, *own.end_time) == std::tuple(5U, 500 * mebibyte, 2U, Seconds{900}));
  const auto least = read_login_share(details, 7, "other");
  CHECK(std::tuple(least.cpus, least.memory) == std::tuple(2U, 500 * mebibyte));
}

TEST_CASE("the manual lists every rule with its default") {
  const auto manual = *read_file(SEVAL_SOURCE_DIR "/docs/environment.md");
  for (const auto& rule : environment_rules()) {
    INFO(rule.name);
    CHECK(manual.find(format("| `{}` | {} |", rule.name, rule.on_by_default ? "on" : "off")) != std::string::npos);
  }
}

}  // namespace
}  // namespace seval

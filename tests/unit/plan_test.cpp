#include "core/plan.hpp"

#include <csignal>

#include "core/fields.hpp"
#include "core/step.hpp"
#include "results.hpp"

using namespace seval;

namespace {

struct CommandLine {
  Options options;
  Request request;
};

// "eval-jobs=2 mem=4G"
CommandLine command_line(std::string_view words) {
  CommandLine line;
  for (auto value : split(words, ' ')) {
    const auto name = take_until(value, '=');
    value_of(name.starts_with("eval-") ? apply_option(line.options, name, value)
                                       : apply_slurm_option(line.request, name, value));
  }
  return line;
}

Result<Resolution> resolve_words(std::string_view words, const Config& config = {}, Count threads = 1) {
  auto line = command_line(words);
  line.request.threads_per_core = threads;
  return resolve(line.options, config, line.request);
}

Resolution resolved(std::string_view words, const Config& config = {}, Count threads = 1) {
  return value_of(resolve_words(words, config, threads));
}

Result<StepShape> shape_of(std::string_view job, std::string_view srun, Count nodes = 1) {
  const auto line = command_line(srun);
  return shape_step(resolved(job).plan, line.options.role.value_or(Role::shared), line.request, nodes);
}

}  // namespace

TEST_CASE("a bad option is refused by name") {
  Options options;
  CHECK(refused(apply_option(options, "eval-build-jobs", "0"), "--eval-build-jobs: '0'"));
  CHECK(refused(apply_option(options, "eval-mem-per-jbo", "1G"), "did you mean --eval-mem-per-job?"));
  CHECK(refused(apply_option(options, "eval-role", "shared"), "not a role"));
  CHECK(refused(apply_option(options, "eval-config", ""), "empty"));
  CHECK(refused(apply_option(options, "eval-teardown", "0"), "no reserve"));
  CHECK(refused(apply_option(options, "eval-teardown-signal", "KILL"), "cannot catch"));
  CHECK(refused(parse_label("a b"), "letters"));
  CHECK_FALSE(options.has_resources());
}

TEST_CASE("Slurm's options are read as Slurm writes them") {
  CHECK(count_gpus("gres/gpu:a100:2,gres:gpu:v100,nic:4,gpux:3,gres/gpu=4") == 7);
  CHECK(command_line("nodes=2-8").request.nodes == 2U);
  CHECK(command_line("tres-per-task=cpu=4,gres/gpu=1").request.cpus_per_task == 4U);
  CHECK(gpus_on_a_node(command_line("ntasks=4 nodes=2 gpus-per-task=a100:2").request) == 4);
  CHECK(command_line("time=1:01").request.time_limit == 120);
  CHECK_FALSE(command_line("exclusive=user").request.exclusive);
  const Plan plan = resolved("signal=B:USR1@20").plan;
  CHECK((plan.warning_signal == SIGUSR1 && plan.warning_lead == 20));
  CHECK(resolved("signal=TERM").plan.warning_lead == 60);
}

TEST_CASE("a job asks for its largest pool and headroom") {
  CHECK(resolved("eval-mem-per-job=32G").reserve_memory == 33032 * mebibyte);
  const auto roles =
      resolved("eval-build-jobs=2 eval-build-mem-per-job=4G eval-verify-jobs=6 eval-verify-mem-per-job=1G");
  CHECK(roles.reserve_memory == (8192 + 256 + 48) * mebibyte);
  CHECK(roles.reserve_cpus == 6U);
  CHECK(roles.plan.roles.shared.memory == 8 * gibibyte);
  CHECK(resolved("eval-mem-per-job=1G eval-headroom=1G").reserve_memory == 2 * gibibyte);
  CHECK(refused(resolve_words("eval-jobs=2 eval-mem-per-job=128T"), "more than 128T"));
  CHECK(refused(resolve_words("eval-jobs=65533 eval-cores-per-job=65533"), "more than Slurm's"));
}

TEST_CASE("a value comes from the role's flag, the shared flag, the role's key, then the shared key") {
  Config config;
  config.roles.shared.jobs = 2;
  CHECK(resolved("eval-config=f", config).plan.roles.build.jobs == 2);
  config.roles.build.jobs = 3;
  CHECK(resolved("eval-config=f", config).origins.build.jobs == "evaluator.build_jobs");
  CHECK(resolved("eval-config=f eval-jobs=4", config).plan.roles.build.jobs == 4);
  CHECK(resolved("eval-config=f eval-build-jobs=5 eval-jobs=4", config).plan.roles.build.jobs == 5);
}

TEST_CASE("jobs and cores have defaults") {
  CHECK(resolved("eval-build-jobs=3 eval-build-cores-per-job=4 eval-verify-cores-per-job=5").plan.roles.verify.jobs ==
        2);
  CHECK(resolved("eval-build-jobs=3 eval-build-cores-per-job=4").plan.roles.verify.jobs == 1);
  CHECK(resolved("eval-jobs=3 cpus-per-task=8").plan.roles.shared.cores == 2);
  CHECK(resolved("eval-jobs=3").plan.roles.shared.cores == 1);
}

TEST_CASE("the user's own request is kept or refused") {
  for (const char* own : {"mem=3G", "mem=0", "mem-per-cpu=2G", "gpus=2 mem-per-gpu=2G"}) {
    CHECK_FALSE(resolved(format("eval-jobs=2 eval-mem-per-job=1G {}", own)).reserve_memory);
  }
  for (const char* own : {"mem=2319", "mem-per-cpu=1G", "gpus=2 mem-per-gpu=1G"}) {
    CHECK(refused(resolve_words(format("eval-jobs=2 eval-mem-per-job=1G {}", own)), "2 x 1G + 272M headroom = 2320M"));
  }
  CHECK_FALSE(resolved("eval-jobs=2 ntasks=2").reserve_cpus);
  CHECK(resolved("eval-jobs=2 ntasks=1").reserve_cpus == 2U);
  CHECK(refused(resolve_words("eval-jobs=4 ntasks=4 nodes=2"), "gives 2 CPUs"));
  auto whole = resolved("eval-mem-per-job=1T mem=0").plan;
  CHECK(fit_to_memory(whole, gibibyte, "the node"));
}

TEST_CASE("with no memory value the request is left alone") {
  const auto open = resolved("eval-jobs=2");
  CHECK((!open.reserve_memory && lacks_memory(open.plan)));
  CHECK(resolved("eval-jobs=2 mem=472").notes.at(0).ends_with("each evaluator job gets 100M (2 at once)"));
  CHECK(refused(resolve_words("eval-jobs=2 mem=272"), "leaves nothing"));
  const auto plain = resolved("eval-oom=continue mem=1");
  CHECK((!plain.reserve_memory && !plain.reserve_cpus && !plain.plan.has_resources && plain.plan.has_options));
}

TEST_CASE("steps get whole cores") {
  CHECK(resolved("eval-jobs=3 eval-cores-per-job=3", {}, 2).reserve_cpus == 12U);
  CHECK(resolved("eval-jobs=1 eval-cores-per-job=3", {}, 2).reserve_cpus == 3U);
  CHECK(resolved("eval-jobs=3 hint=nomultithread", {}, 2).reserve_cpus == 3U);
  CHECK(resolved("eval-jobs=2 cpus-per-task=6", {}, 2).plan.roles.shared.cores == 2);
  CHECK(refused(resolve_words("eval-jobs=4 cpus-per-task=4", {}, 2), "whole cores of 2 threads"));
}

TEST_CASE("a lone srun is one evaluator job") {
  auto line = command_line("eval-jobs=8 eval-mem-per-job=1G eval-verify-mem-per-job=2G eval-role=verify");
  CHECK(refused(resolve(line.options, {}, line.request), "give it to srun"));
  line.request.lone_step = true;
  const auto lone = value_of(resolve(line.options, {}, line.request));
  CHECK((lone.reserve_memory == 2 * gibibyte && lone.reserve_cpus == 1U));
}

TEST_CASE("a reserve must leave time for work") {
  CHECK(resolved("eval-teardown=4:59 time=5").plan.teardown == 299);
  CHECK(refused(resolve_words("eval-teardown=5 time=5"), "no time for work"));
  CHECK(refused(resolve_words("eval-teardown-stop=commands"), "needs --eval-teardown"));
}

TEST_CASE("an srun is one task with its role's share") {
  const char* job = "eval-jobs=2 eval-mem-per-job=1G eval-cores-per-job=4 eval-verify-mem-per-job=100.5M gres=gpu:4";
  const auto plain = value_of(shape_of(job, ""));
  CHECK((plain.memory == gibibyte && plain.nodes == 1U && plain.tasks == 1U && plain.cpus_per_task == 4U &&
         plain.gpus == 2U));
  CHECK(value_of(shape_of(job, "eval-role=verify")).memory == 101 * mebibyte);
  const auto typed = value_of(shape_of(job, "mem-per-cpu=1G cpus-per-task=1 ntasks=2 gres=none"));
  CHECK((!typed.memory && !typed.nodes && !typed.tasks && !typed.cpus_per_task && !typed.gpus));
  CHECK(value_of(shape_of(job, "ntasks=2")).cpus_per_task == 2U);
  const auto ranged = value_of(shape_of(job, "nodes=2-3", 3));
  CHECK((ranged.tasks == 2U && ranged.nodes == 2U));
  CHECK(refused(shape_of("eval-jobs=2 mem=1G gpus=3", ""), "do not divide"));
  const auto laid_out = value_of(shape_of("eval-mem-per-job=1G ntasks=4 gpus=3", ""));
  CHECK((laid_out.memory == gibibyte && !laid_out.tasks && !laid_out.cpus_per_task && !laid_out.gpus));
}

TEST_CASE("an srun's own options amend the job's plan") {
  const Plan job = resolved("eval-jobs=2 eval-build-mem-per-job=1G eval-cores-per-job=3").plan;
  const Plan step = value_of(amend_plan(job, command_line("eval-mem-per-job=70M eval-oom=continue").options, {}, {}));
  CHECK((step.roles.build.memory == 70 * mebibyte && step.roles.build.jobs == 2 && step.roles.build.cores == 3));
  CHECK(step.oom == OomPolicy::carry_on);
  const auto line = command_line("eval-jobs=2 cpus-per-task=8");
  CHECK(value_of(amend_plan({}, line.options, {}, line.request)).roles.shared.cores == 4);
  CHECK(encode(value_of(amend_plan(job, {}, {}, {}))) == encode(job));
}

TEST_CASE("a damaged plan is refused") {
  for (const char* line : {"plan resources=1 .", "plan teardown=-1 .", "plan cpu_tag=%0A .", "plan build_memory=1 ."}) {
    CHECK(refused(check_plan(value_of(decode<Plan>(line))), "out of range"));
  }
}

TEST_CASE("whatever is asked, every role's jobs fit what is reserved, and the plan travels unchanged") {
  Dice dice;
  for (int round = 0; round < 2000; ++round) {
    Options options{.config = "file"};
    Config config;
    for (const Role role : all_roles) {
      for (RoleValues* values : {&options.roles[role], &config.roles[role]}) {
        if (dice.heads()) values->jobs = dice.between(1U, 20U);
        if (dice.heads()) values->cores = dice.between(1U, 9U);
        if (dice.heads()) values->memory = dice.between(gibibyte, 64 * gibibyte);
      }
    }
    const Count threads = dice.between(1U, 4U);
    const auto out = value_of(resolve(options, config, {.threads_per_core = threads}));
    CAPTURE(encode(out.plan));
    REQUIRE(check_plan(out.plan));
    REQUIRE(encode(value_of(decode<Plan>(encode(out.plan)))) == encode(out.plan));
    for (const Role role : all_roles) {
      const Count jobs = out.plan.roles[role].jobs;
      const auto step = value_of(shape_step(out.plan, role, {}, 1));
      REQUIRE(jobs * round_up(*step.cpus_per_task, threads) <= round_up(*out.reserve_cpus, threads));
      if (out.reserve_memory) REQUIRE(jobs * *step.memory + out.plan.headroom <= *out.reserve_memory);
    }
    if (!out.reserve_memory) continue;
    REQUIRE(resolve(options, config, {.memory = out.reserve_memory}));
    REQUIRE_FALSE(resolve(options, config, {.memory = *out.reserve_memory - mebibyte}));
  }
}

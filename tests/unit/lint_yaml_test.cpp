#include "catch.hpp"
#include "core/fields.hpp"
#include "lint_fixture.hpp"
#include "seval/readers/suite.hpp"

namespace seval::test {
namespace {

std::string yaml_findings(const std::string& text, const LintOptions& options = {}) {
  return summary(lint_text("file.yaml", text, options));
}

}  // namespace

TEST_CASE("merge keys: own keys win, then earlier maps") {
  Findings findings;
  const YamlPtr document =
      parse_yaml(make_source("f",
                             "\xEF\xBB\xBFone: &one {a: 1, b: 1}\r\ntwo: &two {<<: *one, b: 2, c: 2}\r\n"
                             "it:\r\n  <<: [{c: 3}, *two]\r\n  a: own\r\n"),
                 findings);
  REQUIRE(document);
  const YamlNode& merged = *document->find("it")->value;
  CHECK(merged.find("a")->value->text == "own");
  CHECK(merged.find("b")->value->text == "2");
  CHECK(merged.find("c")->value->text == "3");
  CHECK(merged.find("a")->place.line == 5);
  CHECK(merged.find("a")->place.column == 3);
  CHECK(merged.repeated.empty());
}

TEST_CASE("YAML past a limit is refused") {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) bomb += format("a{}: &a{} [*a{}, *a{}]\n", i, i, i - 1, i - 1);
  std::string chain = "a0: &a0 [x]\n";
  for (int i = 1; i < 99; ++i) chain += format("a{}: &a{} [*a{}]\n", i, i, i - 1);
  for (const std::string& text : {bomb, chain, std::string("a: &a [*a]"), std::string(100, '[') + std::string(100, ']'),
                                  std::string(1U << 20U, '[')}) {
    const auto findings = lint_text("file.yaml", text);
    REQUIRE(findings.size() == 1);
    CHECK(findings[0].rule == Rule::input_limit);
    CHECK(findings[0].message.find("limit") != std::string::npos);
  }
}

TEST_CASE("evaluator files") {
  const auto [text, want] = GENERATE(table<std::string, std::string>({
      {"evaluator: {memory_per_job: 8 G, jobs: 2}\nother: {a: 1, a: 2}\n---\n", ""},
      {"evaluator:\n  memory_per_job: 1G\n  cpu_tag:\n  verify_jobs: null", ""},
      {"resources: {memory_per_trial: 1.5gb}\ncrs_compose: {a: {mem_limit: ~}, b: 1}", ""},
      {"evaluator:\n  jobs: 2", "role-without-memory:1"},
      {"evaluator:\n  build_memory_per_job: 2G", "role-without-memory:1"},
      {"evaluator:\n  memory_per_job: 4096", "yaml-value:2"},
      {"evaluator:\n  memory_per_job: [1G]", "yaml-value:2"},
      {"evaluator:\n  memory_per_job:", "yaml-value:2"},
      {"evaluator:\n  memory_per_job: 1G\n  jobs: 0", "yaml-value:3"},
      {"evaluator:\n  mem_per_job: 1G", "yaml-key:2"},
      {"evaluator:\n  memory_per_job: 1G\n  memory_per_job: 2G", "yaml-key:3"},
      {"evaluator: {memory_per_job: 1G}\nevaluator: {jobs: 2}", "yaml-key:2"},
      {"evaluater: {memory_per_job: 1G}", "yaml-key:1"},
      {"evaluator: {jobs: 2}\nmemory_per_job: 1G", "yaml-key:2"},
      {"evaluation: {metric: f1}", ""},
      {"evaluator: 4", "yaml-value:1"},
      {"resources:\n  memory_per_trial: 64", "yaml-value:2"},
      {"crs_compose:\n  a:\n    mem_limit: lots", "yaml-value:3"},
      {"evaluator:\n  cpu_tag: \"open\n  memory_per_job: 1G\n", "yaml-syntax:3"},
      {"evaluator:\n  <<: 3", "yaml-syntax:2"},
      {"evaluator: *nowhere", "yaml-syntax:1"},
      {"a: 1\n---\nevaluator: {jobs: 2}", "yaml-syntax:3"},
  }));
  CAPTURE(text);
  CHECK(yaml_findings(text) == want);
}

TEST_CASE("--eval-config reads each key into its role") {
  const LintFolder folder(
      {{"good.yaml",
        "base: &base {jobs: 2, build_jobs: 9}\nother: {jobs: bad}\nevaluator:\n  <<: *base\n"
        "  build_jobs: 3\n  verify_cores_per_job: '4'\n  memory_per_job: 1.5 gb\n  idle_timeout: 0\n  cpu_tag: zen3\n"},
       {"bad.yaml", "evaluator:\n  job: 2\n  memory_per_job: 512\n"},
       {"other.yaml", "worker: {jobs: 2}\n"}});
  const auto config = load_config(folder.path("good.yaml"));
  REQUIRE(config);
  CHECK(encode(*config) ==
        "config shared_jobs=2 shared_memory=1610612736 build_jobs=3 verify_cores=4 idle_timeout=0 cpu_tag=zen3 .");

  const auto fault = [&](const char* name) {
    return load_config(folder.path(name)).error().message.substr(folder.path().size());
  };
  CHECK(
      fault("bad.yaml").starts_with("bad.yaml:2:3: unknown key 'job' in the evaluator block; did you mean 'jobs'?\n"));
  CHECK(fault("bad.yaml").find("bad.yaml:3:3: memory_per_job: '512' has no unit") != std::string::npos);
  CHECK(fault("other.yaml") == "other.yaml: the file has no evaluator: block at its top level");
  CHECK(fault("absent.yaml") == "absent.yaml: cannot read the file: No such file or directory");
}

TEST_CASE("suite files") {
  const auto [rest, want] = GENERATE(table<std::string, std::string>({
      {"run: {script: x, use_connect: True, autosuspend_mins: 10}\n  cluster: {any: thing}", ""},
      {"run: {script: x}\n- {name: b, run: {script: y}}", ""},
      {"run: {script: x}\n- {name: a, run: {script: y}}", "duplicate-test:3"},
      {"run: {script: x}\n- run: {script: y}", "yaml-key:3"},
      {"run: {script: x}\n- just text", "yaml-value:3"},
      {"working_dir: x", "yaml-key:1"},
      {"run: {timeout: 5}", "yaml-key:2"},
      {"run: x", "yaml-value:2"},
      {"run: {script: [x]}", "yaml-value:2"},
      {"run: {script: ''}", "yaml-value:2"},
      {"run: {script: x, timout: 5}", "yaml-key:2"},
      {"run: {script: x}\n  timeout: 5", "yaml-key:3"},
      {"run: {script: x, timeout: 10m}", "yaml-value:2"},
      {"run: {script: x, timeout: -5}", "yaml-value:2"},
      {"run: {script: x, timeout: 0}", "yaml-value:2"},
      {"run: {script: x, use_connect: maybe}", "yaml-value:2"},
      {"run: {script: x, autosuspend_mins: ten}", "yaml-value:2"},
      {"run: {script: x}\n  slurm: {memory: 4G}", "unknown-option:3"},
      {"run: {script: x, timeout: 600}\n  slurm: {time: 5}", "yaml-value:3"},
      {"run: {script: x}\n  slurm: {mem: 1G}\n  evaluator: {memory_per_job: 2G}", "eval-option:3"},
  }));
  CAPTURE(rest);
  CHECK(yaml_findings("- name: a\n  " + rest) == want);
}

TEST_CASE("a suite's tests are read with their defaults") {
  Findings findings;
  const YamlPtr document = parse_yaml(make_source("f",
                                                  "- {name: a, team: x, run: {script: one}}\n"
                                                  "- name: b\n  team: x\n  driver_setup: up.sh\n"
                                                  "  run: {script: two, timeout: 61, teardown: down}\n"
                                                  "  slurm: {cpus_per_task: 2, exclusive: true, hold: false}\n"),
                                      findings);
  const std::vector<SuiteTest> tests = read_suite(*document, findings);
  CHECK(summary(findings.list(), Severity::note) == "unused-key:1");
  REQUIRE(tests.size() == 2);
  CHECK(tests[0].timeout == 1800);
  CHECK(tests[0].job_minutes() == 31);
  CHECK(tests[1].job_minutes() == 18);
  REQUIRE(tests[1].slurm.size() == 2);
  CHECK(tests[1].slurm[0].text == "--cpus-per-task=2");
  CHECK(tests[1].slurm[1].text == "--exclusive");
}

TEST_CASE("yes and no turn a flag on and off, and are values of other options") {
  Findings findings;
  const YamlPtr document = parse_yaml(
      make_source("f", "- slurm: {exclusive: yes, hold: no, requeue: false, kill_on_invalid_dep: no}"), findings);
  const std::vector<SuiteTest> tests = read_suite(*document, findings);
  std::vector<std::string> words;
  for (const PlacedWord& word : tests.at(0).slurm) words.push_back(word.text);
  CHECK(join(words, " ") == "--exclusive --no-requeue --kill-on-invalid-dep=no");
}

TEST_CASE("pools and timeouts must fit the site") {
  const LintFolder site({{"slurm.conf", good_slurm_conf}, {"cgroup.conf", good_cgroup_conf}});
  const LintOptions options{.site = site.path()};
  CHECK(yaml_findings("evaluator: {jobs: 4, cores_per_job: 4, memory_per_job: 15G}", options).empty());
  CHECK(yaml_findings("evaluator: {jobs: 4, memory_per_job: 16G}", options) == "does-not-fit:1");
  CHECK(yaml_findings("evaluator: {jobs: 5, cores_per_job: 4, memory_per_job: 1G}", options) == "does-not-fit:1");
  CHECK(yaml_findings("- name: a\n  run: {script: x, timeout: 7140}", options).empty());
  CHECK(yaml_findings("- name: a\n  run: {script: x, timeout: 7141}", options) == "does-not-fit:2");
}

}  // namespace seval::test

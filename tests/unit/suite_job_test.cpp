#include <sys/stat.h>

#include "catch.hpp"
#include "core/text.hpp"
#include "folder.hpp"
#include "node/process.hpp"
#include "node/system.hpp"
#include "seval/suite/job.hpp"

namespace seval {
namespace {

SuiteTest suite_test_of(const std::string& yaml) {
  Findings findings;
  const auto tests = read_suite(*parse_yaml(make_source("suite.yaml", yaml), findings), findings);
  REQUIRE(std::ranges::count(findings.list(), Severity::error, &Finding::severity) == 0);
  return tests.at(0);
}

std::string sbatch_words_of(const std::string& yaml, const std::vector<std::string>& typed = {}) {
  std::vector<PlacedWord> placed;
  placed.reserve(typed.size());
  for (const auto& word : typed) placed.push_back({word, {make_source("typed", word)}});
  std::string words;
  for (const auto& word : suite_job_options(suite_test_of(yaml), placed)) words += word.text + ' ';
  return std::string(trim(words));
}

TEST_CASE("a test's job has room for its setup and a reserve for its teardown") {
  CHECK(sbatch_words_of("- {name: a/%b, run: {script: x}}") == "--job-name=a/%b --output=a__b-%j.out --time=31");
  CHECK(sbatch_words_of("- {name: тест 1, run: {script: x}}").ends_with("--output=тест_1-%j.out --time=31"));
  const std::string full = "- {name: a, driver_setup: s, run: {script: x, timeout: 61, teardown: t}}";
  CHECK(sbatch_words_of(full).ends_with("--time=18 --eval-teardown=00:05:00"));
  CHECK(sbatch_words_of(full, {"-t3"}).ends_with(".out --eval-teardown=00:01:59 -t3"));
  CHECK(sbatch_words_of(full, {"--time", "1"}).ends_with(".out --eval-teardown=00:00:30 --time 1"));
  CHECK(sbatch_words_of(full, {"--time=0"}).ends_with(".out --time=0"));
}

TEST_CASE("options after -- beat a test's blocks") {
  const std::string test =
      "- {name: a, run: {script: x}, slurm: {qos: low}, evaluator: {jobs: 2, build_memory_per_job: 1G}}";
  CHECK(sbatch_words_of(test).ends_with("31 --eval-jobs=2 --eval-build-mem-per-job=1G --qos=low"));
  CHECK(sbatch_words_of(test, {"--eval-mem-per-job=2G"}).ends_with("31 --eval-jobs=2 --qos=low --eval-mem-per-job=2G"));
}

TEST_CASE("a test's script keeps the first failure, and always tears down") {
  const test::Folder top(std::map<std::string, std::string>{{"it's $here/set up.sh", "exit 3\n"}});
  const std::string folder = top.path("it's $here");
  // Stands in for seval, whose phases the cluster tests cover.
  const std::string tool = folder + "/seval";
  REQUIRE(
      write_file(tool, "#!/bin/sh\nprintf '%s ' \"$2\"; until [ \"$1\" = -- ]; do shift; done; shift; exec \"$@\"\n"));
  REQUIRE(chmod(tool.c_str(), 0700) == 0);

  const auto outcome = [&](std::string_view setup, std::string_view script, std::string_view teardown) {
    const auto test = suite_test_of(
        format("- name: a\n  driver_setup: {}\n  run:\n    script: {}\n    teardown: {}\n", setup, script, teardown));
    const auto finished = run_program({.command = {"bash"}, .input = suite_job_script(test, folder, tool)});
    return format("{}{}", finished->output, finished->status);
  };
  CHECK(outcome("true", "printf '%s ' \"it's\" '$HOME' \\\\", "true") == "setup work it's $HOME \\ teardown 0");
  CHECK(outcome("set up.sh", "true", "exit 5") == "setup teardown 3");
  CHECK(outcome("", "exit 4", "exit 5") == "work teardown 4");
  CHECK(outcome("", "test -e seval", "exit 5") == "work teardown 5");
  CHECK(outcome("kill $PPID; exec sleep 50", "true", "true") == "setup teardown 143");
}

}  // namespace
}  // namespace seval

// seval submit: runs a suite file as one Slurm job per test.
#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>

#include "core/text.hpp"
#include "node/system.hpp"
#include "seval/arguments.hpp"
#include "seval/lint/ignores.hpp"
#include "seval/lint/job_rules.hpp"
#include "seval/lint/lint.hpp"
#include "seval/lint/script_rules.hpp"
#include "seval/live_site.hpp"
#include "seval/report/report.hpp"
#include "seval/suite/job.hpp"

namespace seval {
namespace {

constexpr int not_submitted = 1;

struct SubmitOptions {
  std::vector<std::string> only{};
  std::vector<std::string> sbatch{};
  LintOptions lint{};
  bool dry_run = false;
  ReportOptions report{};
};

struct SuiteJob {
  std::string name;
  std::string folder;
  std::vector<PlacedWord> options;
  std::string script;
};

Result<std::vector<SuiteTest>> select_tests(std::vector<SuiteTest> tests, const std::vector<std::string>& globs) {
  if (globs.empty()) return tests;
  const auto matches = [](const std::string& glob, const SuiteTest& test) {
    return glob == test.name || fnmatch(glob.c_str(), test.name.c_str(), 0) == 0;
  };
  for (const auto& glob : globs) {
    if (std::ranges::none_of(tests, [&](const SuiteTest& test) { return matches(glob, test); })) {
      return fail("--only {} matches none of the {} tests", quote(glob), tests.size());
    }
  }
  std::erase_if(tests, [&](const SuiteTest& test) {
    return std::ranges::none_of(globs, [&](const std::string& glob) { return matches(glob, test); });
  });
  return tests;
}

// Gives each word a place, so that findings can point at it.
std::vector<PlacedWord> place_words(const std::string& origin, const std::vector<std::string>& words) {
  const auto source = make_source(origin, join(words, " "));
  std::vector<PlacedWord> placed;
  std::size_t offset = 0;
  for (const auto& word : words) {
    placed.push_back({word, place_at(source, offset)});
    offset += word.size() + 1;
  }
  return placed;
}

std::vector<SuiteJob> make_suite_jobs(const std::vector<SuiteTest>& tests, const std::string& suite,
                                      const std::vector<std::string>& after_dashes) {
  const auto typed = place_words("(options after --)", after_dashes);
  const auto home = std::filesystem::absolute(suite).parent_path();
  const auto seval = own_program();
  std::vector<SuiteJob> jobs;
  for (const auto& test : tests) {
    const std::string folder = test.working_dir.empty() ? home : home / test.working_dir;
    jobs.push_back({test.name, folder, suite_job_options(test, typed), suite_job_script(test, folder, seval)});
  }
  return jobs;
}

// The variables of sbatch that decide which limits a job is under.
std::vector<PlacedWord> options_from_variables() {
  std::vector<std::string> words;
  for (const auto* name : {"SBATCH_PARTITION", "SBATCH_QOS", "SBATCH_RESERVATION", "SBATCH_CLUSTERS"}) {
    const auto option = lowercase(std::string_view(name).substr(std::string_view("SBATCH_").size()));
    if (!variable(name).empty()) words.push_back(format("--{}={}", option, variable(name)));
  }
  return place_words("(SBATCH_* variables)", words);
}

// With these, sbatch would hide the job's id, run something else, or not return.
void refuse_other_modes(const SlurmOptions& options, Findings& findings) {
  for (const auto* name : {"quiet", "test-only", "wait", "wrap"}) {
    if (const auto* option = options.find(name)) {
      findings.add(Rule::yaml_value, option->place, format("a suite's job cannot have sbatch's --{}", name),
                   "remove it; seval submit has its own --wait and --dry-run");
    }
  }
}

// Checks the jobs as they will be submitted, against this host's cluster.
std::vector<Finding> lint_suite_jobs(const std::vector<SuiteJob>& jobs, const SourcePtr& suite,
                                     const LintOptions& lint) {
  const auto site = read_live_site(lint.site);
  const auto preset = options_from_variables();
  Findings findings;
  for (const auto& job : jobs) {
    auto words = preset;
    words.insert(words.end(), job.options.begin(), job.options.end());
    const auto options = read_slurm_options(words, Program::sbatch, has_other_plugins(site.get()), findings);
    refuse_other_modes(options, findings);
    check_job_options(options, findings);
    check_job(options, nullptr, site.get(), findings);
  }
  Ignores ignores;
  Findings not_reported;
  ignores.read(suite, not_reported);
  std::vector<Finding> errors;
  std::set<std::string> seen;  // the options after -- are every job's
  for (const auto& finding : findings.list()) {
    const bool counts = finding.severity() == Severity::error && !ignores.hides(finding) &&
                        std::ranges::count(lint.ignored, finding.rule) == 0;
    if (counts && seen.insert(to_string(finding)).second) errors.push_back(finding);
  }
  return errors;
}

bool passes_lint(const std::vector<Finding>& findings) {
  if (!findings.empty()) (void)write_all(STDERR_FILENO, format_findings(findings));
  const bool passes = count_findings(findings, Severity::error) == 0;
  if (!passes) say("nothing was submitted");
  return passes;
}

bool folders_exist(const std::vector<SuiteJob>& jobs) {
  std::set<std::string> missing;
  for (const auto& job : jobs) {
    std::error_code ignored;
    if (std::filesystem::is_directory(job.folder, ignored) || !missing.insert(job.folder).second) continue;
    say(format("the working_dir of {} is not a folder: {}", quote(job.name), printable(job.folder)));
  }
  return missing.empty();
}

std::vector<std::string> sbatch_words(const SuiteJob& job) {
  std::vector<std::string> command;
  command.reserve(job.options.size());
  for (const auto& word : job.options) command.push_back(word.text);
  return command;
}

void print_dry_run(const SuiteJob& job) {
  auto command = sbatch_words(job);
  for (auto& word : command) word = shell_quote(word);
  std::string end = "END";
  while (job.script.find(end) != std::string::npos) end += '_';
  print(format("sbatch {} <<'{}'\n{}{}\n", join(command, " "), end, job.script, end));
}

// All of the suite or none of it: half a suite would pass for a whole one.
std::optional<std::vector<std::string>> submit_suite_jobs(const std::vector<SuiteJob>& jobs, bool will_report) {
  std::vector<std::string> ids;
  for (const auto& job : jobs) {
    const auto id = submit_job(sbatch_words(job), job.script);
    if (!id) {
      say(format("{} was not submitted: {}", quote(job.name), id.error().message));
      for (const auto& earlier : ids) {
        const auto cancelled = cancel_job(earlier);
        say(cancelled ? format("cancelled job {}", earlier) : cancelled.error().message);
      }
      return std::nullopt;
    }
    ids.push_back(*id);
    if (will_report) {
      say(format("job {} is {}", *id, printable(job.name)));
    } else {
      print(format("{} {}\n", *id, printable(job.name)));
      (void)std::fflush(stdout);
    }
  }
  return ids;
}

int submit_suite(const std::string& path, const SubmitOptions& options) {
  // Whether a test fits the site depends on --only and on the options after --, so that is checked later.
  LintOptions whole_file = options.lint;
  whole_file.ignored.push_back(Rule::does_not_fit);
  Findings findings;
  const auto source = findings.read(path);
  if (!passes_lint(source ? lint_source(source, whole_file) : findings.list())) return not_submitted;
  const auto document = parse_yaml(source, findings);
  if (!document || document->kind != YamlNode::Kind::list) {
    say(format("{} is not a suite, which is a YAML list of tests", quote(path)));
    return not_submitted;
  }
  const auto tests = select_tests(read_suite(*document, findings), options.only);
  if (!tests) {
    say(tests.error().message);
    return usage_error;
  }
  const auto jobs = make_suite_jobs(*tests, path, options.sbatch);
  if (!passes_lint(lint_suite_jobs(jobs, source, options.lint))) return not_submitted;
  const bool can_run = folders_exist(jobs);
  if (options.dry_run) {
    std::ranges::for_each(jobs, print_dry_run);
    return 0;
  }
  if (!can_run) return not_submitted;
  if (const auto cleared = clear_report(options.report); !cleared) {
    say(cleared.error().message);
    return usage_error;
  }
  const auto ids = submit_suite_jobs(jobs, options.report.wait);
  if (!ids) return not_submitted;
  return options.report.wait ? report_jobs(*ids, options.report) : 0;
}

}  // namespace

int run_submit(Words words) {
  std::vector<std::string> suite;
  SubmitOptions options;
  const auto ignore = [&options](std::string_view ids) { return add_ignored(options.lint.ignored, ids); };
  Arguments arguments("submit", "Lint a suite file, then run each of its tests as a Slurm job.");
  arguments.positional("SUITE", suite, 1, 1, "A YAML list of tests.");
  arguments.option("--only", "GLOB", options.only, "Run only the tests whose name matches. May be repeated.");
  arguments.flag("--dry-run", options.dry_run, "Print the sbatch commands, and submit nothing.");
  arguments.option("--ignore", "RULE,...", ignore, "Submit in spite of these lint rules.");
  arguments.flag("--wait", options.report.wait,
                 "Wait for the jobs, and print their verdicts. --json and --junit imply it.");
  add_report_options(arguments, options.report);
  arguments.after_dashes("OPTION...", options.sbatch, "sbatch options for every job.");
  if (const auto stop = arguments.parse(words)) return *stop;
  options.report.wait = options.report.wait || options.report.json || options.report.junit;
  options.lint.site = find_slurm_conf();
  return submit_suite(suite.front(), options);
}

}  // namespace seval

#include "seval/report/formats.hpp"
#include "seval/report/wording.hpp"

namespace seval {
namespace {

// What XML has no way to write is not printable either.
std::string xml_text(std::string_view raw) {
  std::string escaped;
  for (const char letter : printable(raw)) {
    const bool is_markup = std::string_view("<>&\"").find(letter) != std::string_view::npos;
    escaped += is_markup ? format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return escaped;
}

// A failure is the test's own, and an error is the cluster's.
std::string_view element_of(Cause cause) {
  if (cause == Cause::completed) return "system-out";
  if (cause <= Cause::timeout) return "failure";
  return cause <= Cause::unknown ? "error" : "skipped";
}

std::string xml_seconds(Milliseconds time) { return format("{}.{:03}", time / 1000, time % 1000); }

}  // namespace

std::string jobs_junit(std::span<const Job> jobs) {
  std::map<std::string_view, Count> uses_of_name;
  for (const Job& job : jobs) ++uses_of_name[job.name];
  std::map<std::string_view, Count> totals;
  Milliseconds total_time = 0;
  std::string cases;
  for (const Job& job : jobs) {
    const Verdict& verdict = job.verdict();
    const std::string_view element = element_of(verdict.cause);
    ++totals[element];
    total_time += elapsed(verdict.ending);
    // CI follows a test from run to run by its name, so the job id is left out where it can be.
    std::string name = job.name.empty() ? job.key.text() : job.name;
    if (!job.name.empty() && (job.key.task || uses_of_name[job.name] > 1))
      name += format("[{}]", job.key.task.value_or(job.id));
    const std::string attributes =
        verdict.cause == Cause::completed
            ? ""
            : format(R"({} message="{}")", element == "skipped" ? "" : format(R"( type="{}")", name_of(verdict.cause)),
                     xml_text(headline(verdict) + ": " + summary(job.attempts.back())));
    const std::string text = job_text(job, false);
    std::string body;
    for (const std::string_view line : split(trim(text), '\n')) body += xml_text(line) + "\n";
    cases +=
        format("    <testcase classname=\"slurm\" name=\"{}\" time=\"{}\">\n      <{}{}>{}</{}>\n    </testcase>\n",
               xml_text(name), xml_seconds(elapsed(verdict.ending)), element, attributes, body, element);
  }
  return format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="seval" tests="{}" failures="{}" errors="{}" skipped="{}" time="{}">
{}  </testsuite>
</testsuites>
)",
                jobs.size(), totals["failure"], totals["error"], totals["skipped"], xml_seconds(total_time), cases);
}

}  // namespace seval

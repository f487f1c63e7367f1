#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "folder.hpp"
#include "results.hpp"
#include "seval/readers/source.hpp"
#include "seval/report/advice.hpp"
#include "seval/report/formats.hpp"
#include "seval/report/log_paths.hpp"
#include "seval/report/logs.hpp"
#include "seval/report/pruning.hpp"
#include "seval/report/table.hpp"
#include "verdict_fixture.hpp"

namespace seval {
namespace {

using test::Folder;

std::string step_file(const std::string& step, Seconds began, Seconds ended = 0, const std::string& middle = "") {
  const BeginEvent begin{.at = began * 1000, .job_started = began, .step = step, .node = "n", .leads = step == "batch"};
  return encode(begin) + "\n" + middle + (ended > 0 ? encode(EndEvent{.at = ended * 1000}) + "\n" : "");
}

// "NUMBER@STARTED:FILES ..."
std::string attempts_in(const std::map<std::string, std::string>& files) {
  const Folder folder(files);
  std::vector<std::string> attempts;
  for (const auto& attempt : value_of(read_job_folder(folder.path()))) {
    attempts.push_back(format("{}@{}:{}", attempt.number, attempt.started, attempt.record.parts.size()));
  }
  return join(attempts, " ");
}

// Takes '|' for the field separator.
SlurmJobs slurm_rows(std::string accounting, std::string queue = "") {
  std::ranges::replace(accounting, '|', field_end);
  std::ranges::replace(queue, '|', field_end);
  SlurmJobs jobs;
  add_accounting(jobs, accounting);
  add_queue(jobs, queue);
  return jobs;
}

std::string sacct_row(const char* id, const char* state, Seconds start, Seconds end, const char* name = "x") {
  return format("{}|7|{}|0:0|{}|{}|{}|00:10:00|100M|1||c|1|u|{}|/w|||sbatch|\n", id, state, start, start, end, name);
}

LogFindings findings_in(const std::string& text, const char* pattern = "training complete") {
  const Folder folder({std::pair{"log", text}});
  const LinePattern done = value_of(LinePattern::compile(pattern));
  LogFindings findings;
  value_of(scan_log(folder.path("log"), &done, 7, findings));
  return findings;
}

Job job_of(const Story& story, const std::string& name = "test") {
  return value_of(judge_job({7}, {.id = 7, .name = name}, {{0, story.evidence()}}, {}));
}

std::string options_for(const Story& story) {
  std::vector<std::string> options;
  for (const Advice& advice : advise(job_of(story).attempts[0])) options.push_back(advice.option);
  return join(options, ", ");
}

TEST_CASE("a record is readable wherever it was torn") {
  const std::string whole = step_file("batch", 100, 200, "mark at=150000 phase=teardown .\n");
  for (std::size_t length = whole.find('\n'); length < whole.size() - 1; ++length) {
    const Folder folder({{"100-0/batch.n", whole.substr(0, length)}});
    const Record record = value_of(read_job_folder(folder.path())).at(0).record;
    CHECK(!record.parts.at(0).end);
    for (const MarkEvent& mark : record.marks) CHECK(mark.phase == "teardown");
  }
  const Folder folder({{"100-0/batch.n", step_file("batch", 100, 200, "oom at=1\n" + std::string(300'000, '\0'))},
                       {"100-0/z.n", "end at=5 status=9 .\n"}});
  const Record record = value_of(read_job_folder(folder.path())).at(0).record;
  CHECK(record.parts.at(0).end->status == 0);
  CHECK(record.damaged_lines == 2);
}

TEST_CASE("a record of a later format is refused by name") {
  const Folder folder({std::pair{"100-0/batch.n", "begin format=2 step=batch .\n"}});
  CHECK(refused(read_job_folder(folder.path()), "record format 2"));
}

TEST_CASE("folders are grouped into the attempts of the last job with the id") {
  const std::pair<std::string, std::string> first{"100-0/batch.n", step_file("batch", 100, 200)};
  CHECK(attempts_in({first, {"150-0/0.n", step_file("0", 150, 160)}}) == "0@100:2");
  CHECK(attempts_in({first, {"300-1/batch.n", step_file("batch", 300)}, {"350-0/0.n", step_file("0", 350)}}) ==
        "0@100:1 1@300:2");
  CHECK(attempts_in({first, {"300-1/batch.n", step_file("batch", 300)}, {"900-0/batch.n", step_file("batch", 900)}}) ==
        "0@900:1");
  CHECK(attempts_in({first, {"900-0/0.n", step_file("0", 900, 901)}}) == "0@900:1");
}

TEST_CASE("an array's tasks are dropped once another job has had its id") {
  const Folder folder({std::pair{"tasks/3.8", ""}});
  folder.put("100-0/batch.n", step_file("batch", 100, 200));
  CHECK(read_array_tasks(folder.path(), 7).size() == 1);
  const Seconds later = std::time(nullptr) + 10;
  folder.put(format("{}-0/batch.n", later), step_file("batch", later));
  CHECK(read_array_tasks(folder.path(), 7).empty());
}

TEST_CASE("an ending step's own events stand in for its file, but for its commands") {
  const std::string events = step_file("batch", 100, 200, "mark at=150000 phase=a .\n");
  const Folder folder({{"100-0/batch.n", step_file("batch", 100, 0, "mark at=150000 phase=a .\ncommand at=1 .\n")}});
  const Record record = value_of(read_job_folder(folder.path(), events)).at(0).record;
  CHECK(record.parts.size() == 1);
  CHECK(record.marks.size() == 1);
  CHECK(record.commands.shared.count == 1);
  CHECK(value_of(read_job_folder("/nonexistent", events)).at(0).record.parts.at(0).end);
}

TEST_CASE("a record is paired only with its own row of Slurm's") {
  const auto recorded = [](Seconds start) {
    const Folder folder({std::pair{format("{}-0/batch.n", start), step_file("batch", start, start + 50)}});
    return value_of(read_job_folder(folder.path()));
  };
  const SlurmJob listed =
      slurm_rows(sacct_row("7", "FAILED", 100, 150) + sacct_row("7", "COMPLETED", 1000, 1050)).at({7});
  CHECK(listed.attempts.size() == 1);
  CHECK(!pair_attempts(recorded(1001), listed).at(0).evidence.record.empty());
  CHECK(pair_attempts(recorded(100), listed).back().evidence.record.empty());
  CHECK(pair_attempts(recorded(100), listed).size() == 1);
  CHECK(!pair_attempts(recorded(5000), listed).back().evidence.slurm);

  const auto requeued =
      slurm_rows(sacct_row("7", "PREEMPTED", 100, 150), "7|7|PENDING|0:0|155|900|N/A|10:00|N/A|1|c|1|u|n|x|/w|o||\n");
  const auto attempts = pair_attempts(recorded(100), requeued.at({7}));
  REQUIRE(attempts.size() == 2);
  CHECK(ruling(attempts[0].evidence) == "preempted work preempted");
  CHECK(ruling(attempts[1].evidence) == "pending work pending");
}

TEST_CASE("Slurm's rows cover arrays, components and odd names") {
  const SlurmJobs jobs =
      slurm_rows(sacct_row("5_1", "FAILED", 1, 2, "two\nlines") + sacct_row("5_1.batch", "FAILED", 1, 2) +
                 sacct_row("5_[2-6:2%1]", "CANCELLED by 1", 1, 2) + sacct_row("20+0", "FAILED", 1, 2) +
                 sacct_row("20+1", "FAILED", 1, 2) + sacct_row("22", "FAILED", 1, 2));
  CHECK(jobs.at({5, 1}).name == "two\nlines");
  CHECK(jobs.at({5, 1}).attempts.at(0).steps.size() == 1);
  const auto selected = [&](const char* id) {
    std::vector<std::string> keys;
    for (const JobKey& key : select_jobs(value_of(parse_job_id(id)), jobs)) keys.push_back(key.text());
    return join(keys, " ");
  };
  CHECK(selected("5") == "5_1 5_2 5_4 5_6");
  CHECK(selected("5_[3-9]") == "5_4 5_6");
  CHECK(selected("5_1.batch") == "5_1");
  CHECK(selected("7") == "5_1");
  CHECK(selected("20") == "20 21");
  CHECK(selected("20+1;c") == "21");
  CHECK(value_of(parse_job_ids({"1,2_[1,3] 4\r\n"})).size() == 3);
  for (const char* bad : {"", " ", "0", "x", "-1", "1_", "1_[2", "1_[3-1]", "1+", "1_[1-9:0]", "99999999999"}) {
    CHECK(refused(parse_job_ids({bad}), "is not a job id"));
  }
}

TEST_CASE("a log shows a full GPU, but not a full host or a retry") {
  for (const char* line :
       {"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.",
        "RuntimeError: CUDA error: out of memory", "torch.cuda.OutOfMemoryError: HIP out of memory.",
        "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 bytes.",
        "OOM when allocating tensor with shape[1] on /device:GPU:0 by allocator GPU_0_bfc",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED", "failed: CUDA_ERROR_OUT_OF_MEMORY",
        "RuntimeError: CUDA out of memory. Try reducing the batch size.", "Unrecoverable CUDA error: out of memory",
        "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 8 bytes"}) {
    CHECK(findings_in(format("step 1\r\n{}\r\nsrun: error: task 0\r\n", line)).gpu_oom.value_or(LogLine{}).text ==
          line);
  }
  for (const char* text : {"java.lang.OutOfMemoryError: Java heap space", "srun: error: gpu-1: task 0: Out Of Memory",
                           "ray.exceptions.OutOfMemoryError: the node ran low on memory, num_gpu: 1",
                           "    except torch.cuda.OutOfMemoryError:", "WARNING: CUDA out of memory, retrying",
                           "CUDA out of memory, reducing the batch size to 8",
                           "Allocator (GPU_0_bfc) ran out of memory. The caller indicates that this is not a failure",
                           "CUDA out of memory\nstep 1 done\nEpoch: 2\nloss=0.3\nKeyError: 'x'"}) {
    INFO(text);
    CHECK(!findings_in(text).gpu_oom);
  }
}

TEST_CASE("a log's line is found at any place in a block") {
  for (std::size_t padding = (128 << 10) - 24; padding < (128 << 10) + 2; ++padding) {
    CHECK(findings_in(std::string(padding, '.') + "CUDA out of memory").gpu_oom);
    CHECK(findings_in(std::string(padding, '\n') + "training complete").done);
  }
}

TEST_CASE("only this attempt's lines from before the kill count") {
  CHECK(!findings_in("error: *** JOB 7 ON n CANCELLED AT 1 DUE TO TIME LIMIT ***\ntraining complete\n").done);
  CHECK(findings_in("training complete\nerror: *** JOB 7 ON n CANCELLED AT 1 DUE TO TIME LIMIT ***\n").done);
  CHECK(!findings_in("seval: step 0 was stopped at the teardown deadline.\ntraining complete\n").done);
  CHECK(!findings_in("CUDA out of memory\nseval: job 6: gpu-oom [seval why 6]\nKeyError\n").gpu_oom);
  CHECK(!findings_in("CUDA out of memory\nseval: job 7: preempted and requeued [seval why 7]\nKeyError\n").gpu_oom);
  CHECK(findings_in("CUDA out of memory\n" + last_line(job_of(Story().exit(1, 1))) + "\nanother job\n").gpu_oom);
  CHECK(!findings_in(last_line(job_of(Story().exit(1, 1))) + "\nCUDA out of memory\n").gpu_oom);
}

TEST_CASE("the job's last line stands in for a record that could not be written") {
  const Job job = job_of(Story().mark("a:b", 1).oom(2).exit(3, 0));
  Evidence evidence{.slurm = SlurmAttempt{.state = "COMPLETED"},
                    .log = findings_in("slurmstepd: " + last_line(job) + "\n")};
  CHECK(ruling(evidence) == "oom a:b completed");
  evidence.record = Story().exit(3, 0).evidence().record;
  CHECK(ruling(evidence) == "completed work completed");
}

TEST_CASE("the done pattern is an extended regular expression") {
  for (const char* pattern : {"^Epoch \\d+/10 done$", "finished|d[a-z]ne", "(Epoch|Step) 10", "dones?", "[0-9]{2}",
                              "h [\\d/]+ d", "\\[?\\d\\d"}) {
    INFO(pattern);
    CHECK(findings_in("start\r\nEpoch 10/10 done\r\n", pattern).done);
    CHECK(!findings_in("start\r\nEpoch 9\r\n", pattern).done);
  }
  CHECK(findings_in("\xEF\xBB\xBFready\r\n", "^[r][e][a][d][y]$").done);
  CHECK(refused(LinePattern::compile("a("), "Unmatched"));
  CHECK(refused(LinePattern::compile("x*"), "empty line"));
}

TEST_CASE("searching for a pattern's plain texts first loses no match") {
  CHECK(required_literals("^(Done|Finished) in [0-9]s") ==
        std::vector<Literals>{{"Done", "Finished"}, {" in "}, {"s"}});
  Dice dice;
  const auto random_text = [&](std::vector<const char*> pieces) {
    std::string text;
    for (int count = dice.between(1, 8); count > 0; --count)
      text += pieces.at(dice.between<std::size_t>(0, pieces.size() - 1));
    return text;
  };
  for (int round = 0; round < 5000; ++round) {
    const std::string expression =
        random_text({"a", "b", "ab", "(", ")", "(a|bb)", "|", "*", "?", "+", "[ab]", ".", "{0,2}"});
    const auto pattern = LinePattern::compile(expression);
    // In a repeated group, an expression has no plain text to search for.
    const auto plain = LinePattern::compile("(" + expression + "){1}");
    if (!pattern || !plain || std::ranges::count(expression, '(') != std::ranges::count(expression, ')') ||
        expression.find(')') < expression.find('(')) {
      continue;
    }
    const std::string text = random_text({"a", "b", "c", "\n"});
    INFO(expression << " in " << text);
    CHECK((pattern->find(text) == std::string::npos) == (plain->find(text) == std::string::npos));
  }
}

TEST_CASE("a set of texts is found where a plain search finds it") {
  Dice dice;
  const auto letters = [&](int least, int most) {
    std::string text;
    for (int count = dice.between(least, most); count > 0; --count) text += "ab\xff"[dice.between(0, 2)];
    return text;
  };
  for (int round = 0; round < 3000; ++round) {
    const std::vector texts{letters(1, 24), letters(1, 24)};
    const std::string text = letters(0, 150) + texts[0].substr(dice.between(0U, 1U)) + letters(0, 150);
    const auto from = dice.between<std::size_t>(0, 30);
    CHECK(TextSet(texts).find(text, from) == std::min(text.find(texts[0], from), text.find(texts[1], from)));
  }
}

TEST_CASE("a refused srun is found however much the script prints after it") {
  const std::string refusal =
      "srun: error: Unable to create step for job 7: Job/step already completing or completed\n";
  CHECK(findings_in(refusal + std::string(20'000, '\n')).srun_was_refused);
  CHECK(!findings_in(refusal + "seval: job 6: timeout [seval why 6]\n").srun_was_refused);
}

TEST_CASE("log names are expanded as sbatch does") {
  const SlurmJob job{.id = 9, .name = "a", .user = "u", .work_dir = "/w", .batch_host = "n1"};
  CHECK(expand_log_pattern("%x-%A_%3a.%j.%N.%u.%%.%q", {7, 2}, job) == "/w/a-7_002.9.n1.u.%.%q");
  CHECK(expand_log_pattern("/\\%j", {7}, job) == "/%j");
}

TEST_CASE("a forgotten job's log is found from its command line and its script") {
  const Folder folder({{"job.sh", "#!/bin/sh\n#SBATCH -o %x.%j\n#SBATCH --error=errors\n"},
                       {"a.7", ""},
                       {"errors", ""},
                       {"typed", ""},
                       {"slurm-7.out", ""}});
  const auto logs_of = [&](const char* line, Milliseconds ended) {
    std::vector<std::string> names;
    for (const auto& path :
         own_logs({7}, {.id = 7, .name = "a", .work_dir = folder.path(), .submit_line = line}, {}, 0, ended)) {
      names.emplace_back(base_name(path));
    }
    return join(names, " ");
  };
  const Milliseconds now = std::time(nullptr) * 1000;
  CHECK(logs_of("sbatch -t 5 job.sh -o typed", now) == "a.7 errors");
  CHECK(logs_of("/bin/sbatch -otyped job.sh", now) == "typed errors");
  CHECK(logs_of("sbatch --wrap true", now) == "slurm-7.out");
  CHECK(logs_of("sbatch job.sh", now - 3'600'000) == "a.7");
}

TEST_CASE("advice is memory for oom and time for timeout, and nothing else") {
  CHECK(options_for(Story().oom(1, OomScope::job).exit(2, 137)) == "--mem=320M");
  CHECK(options_for(Story().step("0", 1).oom(2).end(3, SIGKILL).exit(4, 1)) == "srun --mem=120M");
  CHECK(options_for(Story().step("0", 1, {.limited = true, .role = Role::build}).oom(2).end(3, SIGKILL).exit(4, 1)) ==
        "--eval-build-mem-per-job=120M");
  CHECK(options_for(Story().killed("TIMEOUT", 600)) == "--time=00:15:00");
  CHECK(options_for(Story().mark("teardown", 480).killed("TIMEOUT", 600)) ==
        "--eval-teardown=00:02:00, --time=00:14:00");
  CHECK(options_for(Story().oom(601).killed("TIMEOUT", 600)) == "--time=00:15:00");
  CHECK(options_for(Story().exit(2, 137)).empty());
  CHECK(options_for(Story().step("0", 1).oom(2).end(3, SIGKILL).exit(4, 0)).empty());
}

TEST_CASE("a job's name stays text in every format") {
  const std::vector jobs{job_of(Story().exit(1, 3), "<a & \"b\">\n\x1b[31m\xff"),
                         job_of(Story().killed("CANCELLED", 5))};
  for (const std::string& text :
       {job_text(jobs[0], false), jobs_table(jobs, false), jobs_junit(jobs), jobs_json(jobs)}) {
    CHECK(text.find_first_of("\x1b\xff") == std::string::npos);
  }
  CHECK(nlohmann::json::parse(jobs_json(jobs))[0]["name"] == "<a & \"b\">\n\x1b[31m\uFFFD");
  CHECK(jobs_junit(jobs).find("name=\"&#60;a &#38; &#34;b&#34;&#62;") != std::string::npos);
  CHECK(jobs_junit(jobs).find(R"(tests="2" failures="1" errors="1" skipped="0")") != std::string::npos);
}

TEST_CASE("a table is aligned by characters, and a very wide cell juts out") {
  CHECK(aligned_lines({{"é", "a"}, {"ab", "b"}, {"abcdef", "c"}, {"a", ""}}, 3) ==
        std::vector<std::string>{"é    a", "ab   b", "abcdef  c", "a"});
}

TEST_CASE("text is never cut inside a character") {
  CHECK(shortened("aééé", 7) == "aééé");
  CHECK(shortened("aééé", 5) == "a...");
}

TEST_CASE("any record gives a report") {
  Dice dice;
  for (int round = 0; round < 500; ++round) {
    Story story({.warning_signal = SIGKILL});
    for (int events = dice.between(0, 10); events > 0; --events) {
      const auto time = dice.between(-5, 700);
      const int status = std::array{0, SIGKILL, exited(137), exited(124)}.at(dice.between(0U, 3U));
      const char* state =
          std::array{"RUNNING", "TIMEOUT", "PENDING", "FAILED", "OUT_OF_MEMORY"}.at(dice.between(0U, 4U));
      const std::array<std::function<void()>, 9> tell{
          [&] { story.step(std::to_string(time % 3), time, {.step_time_limit = 60}); },
          [&] { story.batch().end(time, status); },
          [&] { story.end(time, status); },
          [&] { story.oom(time); },
          [&] { story.mark("teardown", time); },
          [&] { story.deadline(time); },
          [&] { story.command(time, static_cast<Stop>(dice.between(0, 4))); },
          [&] { story.told(state, time, time); },
          [&] { story.listed(state, time); }};
      tell.at(dice.between(0U, 8U))();
    }
    const Job job = job_of(story);
    const auto json = nlohmann::json::parse(job_json(job));
    CHECK(job_text(job, false).starts_with(format("Job 7 (test): {}", json["cause"].get<std::string>())));
    if (json["cause"] == "oom") CHECK((!json["ooms"].empty() || json["ended_by"] == "oom"));
  }
}

TEST_CASE("pruning deletes only old records of jobs that have ended") {
  namespace fs = std::filesystem;
  const Folder folder({{"root/c/0/1/5-0/batch.n", ""},
                       {"root/c/0/2/5-0/batch.n", ""},
                       {"root/c/0/3/5-0/batch.n", ""},
                       {"root/c/0/4/notes/mine", ""},
                       {"elsewhere/5-0/batch.n", ""}});
  fs::create_directory_symlink(folder.path("elsewhere"), folder.path("root/c/0/5"));
  fs::last_write_time(folder.path("root/c/0/2/5-0/batch.n"), fs::file_time_type::clock::now() + std::chrono::hours(2));
  const Seconds in_an_hour = std::time(nullptr) + 3600;
  CHECK(prune_records(folder.path("root"), in_an_hour, {3}, true).jobs == 1);
  CHECK(fs::exists(folder.path("root/c/0/1")));
  CHECK(prune_records(folder.path("root"), in_an_hour, {3}, false).jobs == 1);
  CHECK(!fs::exists(folder.path("root/c/0/1")));
  for (const char* kept :
       {"root/c/0/2/5-0/batch.n", "root/c/0/3/5-0/batch.n", "root/c/0/4/notes/mine", "elsewhere/5-0/batch.n"}) {
    CHECK(fs::exists(folder.path(kept)));
  }
}

}  // namespace
}  // namespace seval

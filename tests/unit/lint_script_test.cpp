#include "catch.hpp"
#include "lint_fixture.hpp"
#include "node/process.hpp"
#include "node/system.hpp"
#include "seval/commands.hpp"

namespace seval::test {
namespace {

// `lines` start at line 2.
std::string script_findings(const std::string& lines, const LintOptions& options = {}) {
  return summary(lint_text("job.sh", "#!/bin/bash\n" + lines + "\n", options));
}

}  // namespace

TEST_CASE("scripts that sbatch refuses whole") {
  using namespace std::string_literals;
  for (const std::string& text :
       {""s, " \n"s, "\n#!/bin/sh\n"s, "\xEF\xBB\xBF#!/bin/sh\n"s, "#!/bin/sh\r\n#SBATCH -n1\r\n"s, "#!/bin/sh \0"s}) {
    CHECK(summary(lint_text("job.sh", text)) == "script-refused:1");
  }
}

TEST_CASE("directives") {
  const auto [line, want] = GENERATE(table<std::string, std::string>({
      {"#SBATCH-N2 -Hn4 --part=a --tasks-per-node 2 -J 'a b'#c", ""},
      {"#SBATCH --mem=0 --time=UNLIMITED --array=1-9:2%3 --mail-type=end,FAIL -m block:*", ""},
      {"# SBATCH --oops\n##SBATCH --oops\n#sbatch --array=1-3 job.sh", ""},
      {"#SBATCH --container-image=ubuntu --container-mounts /a:/b", ""},
      {"#SBATCH --mem-per-cpu=1G\n#SBATCH hetjob\n#SBATCH --mem=1G", ""},
      {"#SBATCH --mem=1G\n#SBATCH hetjob\n#SBATCH --mem-per-cpu=1G", "conflicting-options:4"},
      {"#SBATCH -d afterok:1:2+5?singleton --begin=now+2hours --deadline=2030-01-31T09:00", ""},
      {"#SBATCH -d after_ok:1\n#SBATCH --begin=now+2h", "bad-option-value:2 bad-option-value:3"},
      {"#SBATCH --gpus-per-task=1", "incomplete-options:2"},
      {"#SBATCH --comment='costs $5'", ""},
      {"#SBATCH -J two words", "directive-syntax:2"},
      {"#SBATCH -J 'open", "directive-syntax:2"},
      {"#SBATCH --time = 5", "directive-syntax:2"},
      {"#SBATCH --account\n#SBATCH --time=5", "directive-syntax:2"},
      {"#SBATCH --hold=yes", "directive-syntax:2"},
      {"#SBATCH \xE2\x80\x93n 4", "directive-syntax:2"},
      {"#SBATCH -n1 : -n2", "directive-syntax:2"},
      {"#SBATCH -partition=gpu", "directive-syntax:2"},
      {"#SBATCH --memory=4G", "unknown-option:2"},
      {"#SBATCH --cpus 4", "unknown-option:2"},
      {"#SBATCH --exact", "unknown-option:2"},
      {"#SBATCH --eval-job-count=2", "unknown-option:2"},
      {"#SBATCH --mem=1.5G", "bad-option-value:2"},
      {"#SBATCH -m 4G", "bad-option-value:2"},
      {"#SBATCH -t 2h", "bad-option-value:2"},
      {"#SBATCH -c0", "bad-option-value:2"},
      {"#SBATCH -N 4-2", "bad-option-value:2"},
      {"#SBATCH --signal=USR3", "bad-option-value:2"},
      {"#SBATCH --mem-per-gpu=1G -G1\n#SBATCH --mem=1G", "conflicting-options:3"},
      {"#SBATCH -o $HOME/log", "directive-not-expanded:2"},
      {"#SBATCH -o ~/log", "directive-not-expanded:2"},
      {"  #SBATCH -n4", "directive-ignored:2"},
      {"#SBTACH -n4", "directive-ignored:2"},
      {"#SSBATCH -n4", "directive-ignored:2"},
      {"#-SBATCH -n4\n#xSBATCH -n4\n#!SBATCH -n4", ""},
      {"#SBATCH -n4 \\\n  --time=5", "directive-ignored:3"},
      {"#SBATCH -n4 \\\n#  --time=5", "directive-ignored:3"},
      {"#SBATCH -n4 \\\n#SBATCH --time=5 \\\n\ntrue", ""},
      {"srun --eval-mem-per-jbo=1G make\nsrun --eval-$key=1 --other-plugin make", "unknown-option:2"},
      {"#SBATCH --mail-type=END,FAILED", "directive-ignored:2"},
      {"#SBATCH --eval-mem-per-job=1.5GiB --eval-jobs 3", ""},
      {"#SBATCH -n1\n#SBATCH --eval-mem-per-job=0", "eval-option:3"},
      {"#SBATCH --mem=2G\n#SBATCH --eval-jobs=2 --eval-mem-per-job=1G", "eval-option:2"},
      {"#SBATCH --eval-jobs=2\n#SBATCH hetjob", "eval-option:2"},
      {"#SBATCH --eval-jobs=2\nsrun --eval-role=bild make\nsrun --eval-role=$role make", "eval-option:3"},
  }));
  CAPTURE(line);
  CHECK(script_findings(line) == want);
}

TEST_CASE("directives past a limit are refused") {
  CHECK(script_findings("#SBATCH -" + std::string(1U << 18U, 'H')) == "input-limit:2");
  CHECK(script_findings(join(std::vector<std::string>(127, "#SBATCH hetjob"), "\n")).empty());
  CHECK(script_findings(join(std::vector<std::string>(128, "#SBATCH hetjob"), "\n")) == "input-limit:129");
}

TEST_CASE("options depend on the release") {
  CHECK(script_findings("#SBATCH --oom-kill-step").empty());
  CHECK(script_findings("#SBATCH --oom-kill-step", for_release(2205)) == "unknown-option:2");
  CHECK(script_findings("#SBATCH --exclusive -s", for_release(2205)).empty());
  CHECK(script_findings("#SBATCH --exclusive -s", for_release(2411)) == "conflicting-options:2");
}

TEST_CASE("a late directive is one in this script, not in one that it writes") {
  CHECK(script_findings("cd /\n#SBATCH -n2") == "late-directive:3");
  CHECK(script_findings("echo $((1 << 2)) ${#x} <<<word # it's\n#SBATCH -n2") == "late-directive:3");
  CHECK(script_findings("cat <<-'A' <<B\n#SBATCH -n2\n\tA\nit's\nB\n#SBATCH -n2") == "late-directive:7");
  CHECK(script_findings("echo \"#!/bin/sh\n#SBATCH -n2\n\" | sbatch").empty());
  CHECK(script_findings("x=\"$(cat <<EOF\n\"\n#SBATCH -n2\nEOF\n)\"").empty());
  CHECK(lint_text("job", "#!/usr/bin/env python3\n#SBATCH -n1\ntext = '''it's\n#SBATCH -n2\n'''\n").empty());
}

TEST_CASE("warning signals") {
  const auto [signal, body, arrives] = GENERATE(table<std::string, std::string, bool>({
      {"USR1@60", "./train", false},
      {"USR1@60", "# srun it\n./train", false},
      {"USR1@60", "srun ./train", true},
      {"USR1@60", "bash launch.sh", true},
      {"USR1@60", "trap save USR1\nsrun ./train &\nwait", false},
      {"USR1@60", "eval \"$(conda shell.bash hook)\"\necho no srun\n./train", false},
      {"USR1@60", "eval \"$command\"", true},
      {"USR1@60", "trap '' USR1\nsrun ./train", true},
      {"B:USR1", "save() { kill $pid; wait; }\ntrap save USR1\n./train", false},
      {"B:USR1", "trap save USR1\nwhile [ $# != 0 ]; do shift; done\n./train", false},
      {"B:USR1", "trap stop=1 USR1\nfor i in $(seq 99); do ./epoch; done", true},
      {"B:USR1", "trap save USR1\n./train &\nwhile kill -0 $!; do sleep 1; done", true},
      {"USR1@600 -t 10", "srun ./train", false},
      {"B:USR1", "srun ./train", false},
      {"B:USR1", "exec ./train", true},
      {"B:USR1", "exec 2>&1\n./train", false},
      {"B:USR1", "trap save SIGUSR1\n./train", false},
      {"B:USR1", "trap save TERM\n./train &\nwait", false},
      {"B:10", "trap 'save; exit' TERM usr1\n./train >log 2>&1 &\nwait $!", true},
  }));
  CAPTURE(signal, body);
  CHECK(script_findings("#SBATCH --signal=" + signal + "\n" + body) == (arrives ? "" : "signal-never-arrives:2"));
}

TEST_CASE("parallel steps") {
  const auto [job, body, want] = GENERATE(table<std::string, std::string, std::string>({
      {"-n2 --mem=8G", "srun -n1 --exact a &\nsrun -n1 --exact b &\nwait", "steps-run-serially:3"},
      {"-n2 --mem=8G", "for i in 1 2; do srun -n1 --mem=4G a $i & done; wait", "steps-run-serially:3"},
      {"-n2 --mem=8G", "for i in 1 2; do\n(cd $i; srun -n1 a) &\ndone; wait", "steps-run-serially:4"},
      {"-n2 --mem=8G", "for i in 1 2; do srun -n1 -c1 --mem=4G a $i & done; wait", ""},
      {"-n2 --mem=8G", "for i in 1 2; do srun a & wait; done", ""},
      {"-n2 --mem=8G", "srun --overlap a &\nsrun b\nwait", ""},
      {"-n2 --mem=8G", "srun $flags a &\nsrun $flags b &\nwait", ""},
      {"-n2 --mem=8G", "if x; then srun a & else srun b & fi; wait", ""},
      {"-n2 --mem=8G", "srun a && srun b &>log", ""},
      {"-n2 --mem-per-cpu=1G", "srun -n1 --exclusive a &\nsrun -n1 --exclusive b &\nwait", ""},
      {"-N2 --mem=8G", "srun -N1 -n1 a &\nsrun -N1 -n1 b &\nwait", ""},
      {"--eval-jobs=2 --eval-mem-per-job=1G", "srun a &\nsrun b &\nwait", ""},
      {"-n1", "srun a &\necho started", "steps-not-awaited:3"},
      {"-n2 --mem=8G", "for i in 1 2; do { srun -n1 a; echo ok; } & done; wait", "steps-run-serially:3"},
      {"-n2 --mem=8G", "for i in 1 2; do srun -n1 --exact $HOME/a & done; wait", "steps-run-serially:3"},
      {"-n2 --mem=8G", "srun -n1 -c1 --mem=8G a &\nsrun -n1 -c1 --mem=8G b &\nwait", "steps-run-serially:3"},
      {"-n2 --mem=8G", "srun -n1 -c1 --mem=0 a &\nsrun -n1 -c1 --mem=0 b &\nwait", ""},
      {"-n2 -c4", "srun a &\nsrun b &\nwait", "steps-run-serially:3"},
      {"-n2 -c4", "srun -n1 a &\nsrun -n1 b &\nwait", ""},
      {"-n2 --mem=8G", "(srun a; srun b) &\nwait", ""},
      {"-n2 --mem=8G", "srun a && srun b &\nwait", ""},
      {"-n2 --mem=8G", "for i in 1 2; do srun a; done &\nwait", ""},
      {"-n2 --mem=8G", "srun server &\n./client\nkill $!\nsrun b", ""},
      {"-n2", "for i in 1 2; do srun -n1 --exact a & sleep 1; done", "steps-not-awaited:3"},
      {"-n1", "srun a &\nuntil [ -e ready ]; do sleep 1; done", ""},
      {"-n1", "srun monitor &\n./work", ""},
  }));
  CAPTURE(job, body);
  CHECK(script_findings("#SBATCH " + job + "\n" + body) == want);
}

TEST_CASE("a job must fit the site") {
  const LintFolder site({{"slurm.conf", format("{}NodeName=gpu1 Sockets=2 CoresPerSocket=32 RealMemory=9000 "
                                               "Gres=gpu:a:4 Feature=fast\nPartitionName=gpu Nodes=gpu1 "
                                               "MaxMemPerNode=8000\nPartitionName=all Nodes=ALL MaxNodes=2\n",
                                               good_slurm_conf)},
                         {"cgroup.conf", ""}});
  const auto [options, fits] = GENERATE(table<std::string, bool>({
      {"--mem=64G -c16 -N4 -t 2:00:00", true},
      {"--mem=65537", false},
      {"-c17", false},
      {"-n64", true},
      {"-n65", false},
      {"-N1 -n17", false},
      {"-N5", false},
      {"-t 121", false},
      {"-t 121 --time-min=60", true},
      {"-t 121 -p short,all", true},
      {"-c8 --mem-per-cpu=9G", false},
      {"--gres=gpu:1", false},
      {"-p gpu --gres=gpu:a:4 -c64", true},
      {"-p gpu --gpus-per-node=5", false},
      {"-p gpu --mem=8001", false},
      {"-p all -c64 --mem=10G", false},
      {"-p all -N3", false},
      {"-p gpus", false},
      {"-p gpu -G a:2 -C [fast*1] -w gpu1 -x cpu[1-2]", true},
      {"-p gpu --gres=gpu:b:1", false},
      {"-C fast&big", false},
      {"-w cpu[4-5]", false},
      {"-a 0-1001", false},
      {"--eval-jobs=2 --eval-mem-per-job=31G", true},
      {"--eval-jobs=2 --eval-mem-per-job=32G", false},
  }));
  CAPTURE(options);
  CHECK(script_findings("#SBATCH " + options, {.site = site.path()}) == (fits ? "" : "does-not-fit:2"));
}

TEST_CASE("a site that cannot be read whole does not pass jobs in silence") {
  const LintFolder site({{"slurm.conf", format("{}Include absent.conf", good_slurm_conf)}, {"cgroup.conf", ""}});
  CHECK(summary(lint_text("job.sh", "#!/bin/sh\n#SBATCH -N99\n", {.site = site.path()}), Severity::note) ==
        "not-checked:1");
}

TEST_CASE("seval plan refuses what sbatch refuses") {
  const auto plan = [](const std::vector<std::string>& words) {
    return run_plan({c_strings(words).data(), words.size()});
  };
  CHECK(plan({"--mem=9G", "--mem-per-cpu=1G"}) == 1);
  CHECK(plan({"-c", "2x"}) == 1);
}

TEST_CASE("--eval-config is read from beside the script") {
  const LintFolder folder({{"job.sh", "#!/bin/sh\n#SBATCH --mem=4G\n#SBATCH --eval-config=e.yaml\n"},
                           {"e.yaml", "evaluator: {jobs: 4, memory_per_job: 1G}"}});
  CHECK(summary(folder.lint({}, "job.sh")) == "eval-option:2");
  CHECK(script_findings("#SBATCH --eval-config=elsewhere.yaml").empty());
}

TEST_CASE("rules can be turned off") {
  CHECK(script_findings("#SBATCH --oops", {.ignored = {Rule::unknown_option}}).empty());
  CHECK(script_findings("#SBATCH --oops # seval: ignore=late-directive,unknown-option\n#SBATCH --oops") ==
        "unknown-option:3");
  CHECK(script_findings("# seval: ignore=unknown-option our plugin\n#SBATCH --oops\n#SBATCH --oops") ==
        "unknown-option:4");
  CHECK(script_findings("#SBATCH --oops\n\n# seval: ignore-file=unknown-option").empty());
  CHECK(script_findings("# seval: ignore=unknown-options") == "unknown-rule:2");
}

TEST_CASE("findings are printed as text, whatever the file holds") {
  const auto findings = lint_text("a,b.sh", "#!/bin/sh\n#SBATCH\t--mem=5%\n");
  CHECK(format_findings(findings) ==
        "/nonexistent/a,b.sh:2:9: error: sbatch refuses '5%' for --mem [bad-option-value]\n"
        "  2 | #SBATCH --mem=5%\n"
        "    |         ^\n"
        "  fix: write a whole number with K, M, G or T, such as 1536M\n");
  CHECK(format_findings(findings, LintFormat::github)
            .starts_with("::error file=/nonexistent/a%2Cb.sh,line=2,col=9,title=bad-option-value::"
                         "sbatch refuses '5%25' for --mem%0Afix: "));
  const auto hostile = lint_text("job.sh", "#!/bin/sh\n#SBATCH --mem=\x1b[2J\xff\n");
  for (const LintFormat style : {LintFormat::text, LintFormat::json, LintFormat::github}) {
    CHECK(format_findings(hostile, style).find('\x1b') == std::string::npos);
  }
}

TEST_CASE("docs/lint-rules.md is what `seval lint --list-rules` prints") {
  const auto page = read_file(SEVAL_SOURCE_DIR "/docs/lint-rules.md");
  REQUIRE(page);
  CHECK(*page == rule_reference());
}

}  // namespace seval::test

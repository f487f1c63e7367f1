#include "catch.hpp"
#include "lint_fixture.hpp"
#include "seval/readers/hostlist.hpp"

namespace seval::test {
namespace {

std::string site_findings(const std::string& more, const std::string& cgroup = good_cgroup_conf,
                          const LintOptions& options = {}) {
  return summary(LintFolder({{"slurm.conf", good_slurm_conf + more}, {"cgroup.conf", cgroup}}).lint(options));
}

std::string plugstack_findings(const std::string& text) { return summary(lint_text("plugstack.conf", text)); }

}  // namespace

TEST_CASE("a sound site has no finding, not even a note") {
  CHECK(LintFolder({{"slurm.conf", good_slurm_conf}, {"cgroup.conf", good_cgroup_conf}}).lint().empty());
}

TEST_CASE("every form that Slurm's parser accepts is accepted") {
  CHECK(site_findings("killwait = 0x40 \n\tMaxJobCount=10k # comment\r\nMailProg=\"/a b=c\"\n"
                      "NodeName=DEFAULT RealMemory=9 \\  \n MemSpecLimit=1 # joined\nNodeName=big Reason=a\\#b\n"
                      "SlurmctldHost=backup\nNodeSet=fast Feature=x\nPartitionName=p Nodes=fast,big Shared=NO\n"
                      "PartitionName=none Nodes=\"\"\nTaskPlugin=cgroup",
                      "constrainramspace=True\nConstrainSwapSpace=UP\r\nAllowedRAMSpace=100.0")
            .empty());
}

TEST_CASE("lines that Slurm refuses") {
  const auto [line, want] = GENERATE(table<std::string, std::string>({
      {"KillWait", "conf-syntax:9"},
      {"KillWait=", "conf-syntax:9"},
      {"MailProg=\"a#b\" c", ""},
      {"KillWait=30 WaitTime=0", "conf-syntax:9"},
      {"PrologFlags=Contian", "bad-value:9"},
      {"PartitionName=p State=ON", "bad-value:9"},
      {"PreemptMode=REQUEUE", "fatal-combination:9"},
      {"SelectTypeParameters=CR_Core_Memory,CR_CPU", "fatal-combination:9"},
      {"MailProg=a b", "conf-syntax:9"},
      {" Include x.conf", "conf-syntax:9"},
      {"Include conf.d/*.conf", "conf-syntax:9"},
      {"KilWait=30", "unknown-key:9"},
      {"ConstrainCores=yes", "unknown-key:9"},
      {"AccountingStoreJobComment=YES", "unknown-key:9"},
      {"FastSchedule=2", "unknown-key:9"},
      {"FastSchedule=1", ""},
      {"KillWait=70000", "bad-value:9"},
      {"KillWait=-1", "bad-value:9"},
      {"KillWait=089", "bad-value:9"},
      {"DefMemPerCPU=2G", "bad-value:9"},
      {"NodeName=x \\\n RealMemory=64G", "bad-value:10"},
      {"NodeName=x RealMemroy=64", "unknown-key:9"},
      {"SelectType=select/cons_ters", "bad-value:9"},
      {"SelectTypeParameters=CR_Core_Memory,CR_Nothing", "bad-value:9"},
      {"PartitionName=p MaxTime=2h", "bad-value:9"},
      {"PartitionName=p Nodes=cpu[4-5]", "bad-node-list:9"},
      {"PartitionName=short", "bad-node-list:9"},
      {"NodeName=cpu4 RealMemory=9 MemSpecLimit=1", "bad-node-list:9"},
      {"NodeName=x[1-2 RealMemory=9 MemSpecLimit=1", "bad-node-list:9"},
      {"NodeName=x[1-999999999] RealMemory=9 MemSpecLimit=1", "input-limit:9"},
      {"DefMemPerNode=100", "ignored-setting:6"},
      {"JobAcctGatherParams=OverMemoryKill", "fatal-combination:9"},
      {"SelectTypeParameters=CR_Memory", "fatal-combination:9"},
      {"SelectTypeParameters=CR_Core_Memory\nSelectType=select/linear", "fatal-combination:9"},
      {"JobContainerType=job_container/tmpfs", "fatal-combination:9"},
      {"JobContainerType=job_container/tmpfs\nPrologFlags=x11", ""},
  }));
  CAPTURE(line);
  CHECK(site_findings(line) == want);
}

TEST_CASE("memory that is not reserved, or leaves no room") {
  CHECK(site_findings("SelectTypeParameters=CR_CPU") == "memory-not-reserved:9");
  CHECK(site_findings("SelectType=select/linear") == "memory-not-reserved:9");
  CHECK(site_findings("SelectType=select/linear\nSelectTypeParameters=CR_Memory").empty());
  CHECK(site_findings("PartitionName=p SelectTypeParameters=CR_Socket") == "memory-not-reserved:9");
  CHECK(site_findings("NodeName=x CPUs=4") == "real-memory-missing:9");
  CHECK(site_findings("NodeName=x RealMemory=8000\nNodeName=y RealMemory=8000") == "no-system-memory:9");
  CHECK(site_findings("NodeName=x RealMemory=8000 MemSpecLimit=8000") == "ignored-setting:9");
}

TEST_CASE("memory that is not enforced") {
  CHECK(site_findings("TaskPlugin=task/affinity") == "memory-not-enforced:9");
  CHECK(site_findings("", "ConstrainCores=yes\nConstrainRAMSpace=no") == "memory-not-enforced:2");
  CHECK(site_findings("", "ConstrainSwapSpace=yes").empty());
  CHECK(site_findings("", "ConstrainRAMSpace=yes") == "swap-hides-limit:1");
  CHECK(site_findings("", "ConstrainRAMSpace=yes\nAllowedSwapSpace=0") == "swap-hides-limit:2");
  CHECK(site_findings("", format("{}AllowedRAMSpace=150", good_cgroup_conf)) == "limit-above-request:3");
  CHECK(site_findings("JobAcctGatherParams=OverMemoryKill", "").empty());
  CHECK(site_findings("", "CgroupPlugin=disabled") == "memory-not-enforced:1 fatal-combination:4");

  CHECK(summary(lint_text("cgroup.conf", "ConstrainCores=yes")) == "memory-not-enforced:1");
  CHECK(summary(lint_text("cgroup.conf", "ConstrainRAMSpace=yes\nCgroupPlugin=disabled")) == "memory-not-enforced:2");
  const LintFolder alone({std::pair<const std::string, std::string>{"slurm.conf", good_slurm_conf}});
  CHECK(summary(alone.lint()) == "memory-not-enforced:4");
  CHECK(summary(alone.lint({}, "slurm.conf"), Severity::note) == "not-checked:4");
}

TEST_CASE("keys and values depend on the release") {
  const std::string kmem = format("{}ConstrainKmemSpace=no", good_cgroup_conf);
  CHECK(site_findings("", kmem, for_release(2302)).empty());
  CHECK(site_findings("", kmem, for_release(2311)) == "unknown-key:3");
  CHECK(site_findings("", kmem) == "removed-later:3");
  CHECK(site_findings("TLSType=tls/none").empty());
  CHECK(site_findings("TLSType=tls/none", good_cgroup_conf, for_release(2311)) == "unknown-key:9");
  CHECK(site_findings("SelectType=select/cons_res", good_cgroup_conf, for_release(2205)).empty());
  CHECK(site_findings("SelectType=select/cons_res", good_cgroup_conf, for_release(2411)) == "bad-value:9");
  CHECK(lint_text("cgroup.conf", "ConstrainRAMSpce=yes").at(0).fix == "did you mean 'ConstrainRAMSpace'?");
}

TEST_CASE("includes are followed, within limits") {
  const auto including = [](const std::string& line, const std::string& included) {
    return summary(
        LintFolder(
            {{"slurm.conf", good_slurm_conf + line}, {"cgroup.conf", good_cgroup_conf}, {"d/alpha.conf", included}})
            .lint());
  };
  CHECK(including("include d/%c.conf", "\nTaskPlugin=task/none") == "memory-not-enforced:2");
  CHECK(including("Include /etc/slurm/d/alpha.conf", "Oops") == "conf-syntax:1");
  CHECK(including("Include d/alpha.conf", "\n\nInclude slurm.conf") == "include-loop:3");
  CHECK(including("TaskPlugin=task/none\nInclude absent.conf", "").empty());

  std::map<std::string, std::string> doubling{{"slurm.conf", "Include 0"}, {"30", ""}};
  for (int i = 0; i < 30; ++i) doubling[format("{}", i)] = format("Include {}\nInclude {}\n", i + 1, i + 1);
  CHECK(summary(LintFolder(doubling).lint()).starts_with("input-limit:"));
}

TEST_CASE("a file over 16 MiB is refused by its limit") {
  const auto findings = lint_paths(std::vector<std::string>{"/dev/zero"}, {});
  CHECK(summary(findings) == "input-limit:1");
  CHECK(findings.at(0).message.ends_with("16 MiB"));
}

TEST_CASE("characters that cannot be seen are named") {
  const LintFolder folder({{"cgroup.conf", "# old\rConstrainRAMSpace=yes\r"}, {"notes", ""}});
  CHECK(folder.lint({}, "cgroup.conf").at(0).message.find("carriage returns") != std::string::npos);
  CHECK(lint_text("job.sh", "#!/bin/sh\n#SBATCH -n\xC2\xA0x\n").at(0).fix.find("no-break") != std::string::npos);
  CHECK(lint_text("a.yaml", "evaluator:\n  jobs: 2\n  cpu_tag:\xC2\xA0x\n").at(0).fix.find("no-break") !=
        std::string::npos);
}

TEST_CASE("plugstack.conf") {
  CHECK(plugstack_findings("# none\n\noptional\ta.so x x y=1#c\nrequired spank_eval.so\ninclude none/*.conf").empty());
  CHECK(plugstack_findings("OPTIONAL a.so") == "plugstack-line-skipped:1");
  CHECK(plugstack_findings("required") == "plugstack-line-skipped:1");
  CHECK(plugstack_findings("required a.so \\\n  x=1") == "plugstack-line-skipped:2");
  CHECK(plugstack_findings("# fine\r\nrequired a.so\r\n") == "plugstack-literal:2");
  CHECK(plugstack_findings("required \"a.so\"") == "plugstack-literal:1");
  CHECK(plugstack_findings("required spank_eval") == "plugstack-literal:1");
  CHECK(plugstack_findings("required a.so\noptional /usr/lib/slurm/a.so") == "plugin-twice:2");
  CHECK(plugstack_findings("required /home/ann/a.so") == "plugin-location:1");
  CHECK(plugstack_findings("required spank_eval.so nonsense=1") == "eval-setting:1");
  CHECK(summary(LintFolder({{"plugstack.conf", "include d/*.conf"}, {"d/a.conf", "\ninclude ../plug*.conf"}}).lint()) ==
        "include-loop:2");
}

TEST_CASE("secrets are never printed") {
  const auto findings =
      LintFolder({{"plugstack.conf", "Required a.so key=hunter2\n hunter2 x\nrequired b.so hunter2\r\n"},
                  {"slurm.conf", "AccountingStoragePas=a\nJobCompPass=my hunter2\nJobCompPass=a hunter2=\n"}})
          .lint();
  CHECK(count_findings(findings, Severity::error) >= 5);
  for (const LintFormat style : {LintFormat::text, LintFormat::json, LintFormat::github}) {
    CHECK(format_findings(findings, style).find("hunter2") == std::string::npos);
  }
}

TEST_CASE("a folder's other files are checked only if they are ours") {
  const LintFolder folder({{"slurm.conf", good_slurm_conf},
                           {"cgroup.conf", good_cgroup_conf},
                           {"gres.conf", "NodeName=cpu1 Name=gpu File=/dev/nvidia0"},
                           {"prolog.sh", "echo no shebang\r\n"},
                           {"chart.yaml", "{{ broken"},
                           {"playbook.yml", "- name: a\n  hosts: all\n"},
                           {"jobs/big", "#!/bin/sh\n#SBATCH --mem=1T\n"}});
  CHECK(summary(folder.lint()) == "does-not-fit:2");
  CHECK(summary(lint_paths(std::vector{folder.path(), folder.path("jobs")}, {}), Severity::note) == "does-not-fit:2");
  CHECK(summary(folder.lint({}, "gres.conf")) == "unreadable-file:1");
  CHECK(folder.lint({.skip_unknown = true}, "gres.conf").empty());
}

TEST_CASE("host lists") {
  using Names = std::vector<std::string>;
  CHECK(*expand_hostlist("r[1-2]n[09-10],login") == Names{"r1n09", "r1n10", "r2n09", "r2n10", "login"});
  CHECK(*expand_hostlist("n[1,3]-ib") == Names{"n1-ib", "n3-ib"});
  for (const char* bad : {"n[", "n]", "n[]", "n[2-1]", "n[a]", "n[0-18446744073709551615]", "[1-999][1-999]"}) {
    CHECK_FALSE(expand_hostlist(bad));
  }
}

}  // namespace seval::test

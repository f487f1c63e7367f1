#include "node/cgroup.hpp"

#include "folder.hpp"
#include "results.hpp"

using namespace seval;

TEST_CASE("a step's cgroups are found from its task, or not at all") {
  const test::Folder proc({{"1/cgroup", "0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_batch/user/task_0\n"},
                           {"2/cgroup", "5:cpuset:/other\n4:cpu,memory:/slurm/uid_7/job_9/step_1\n0::/slurmd\n"},
                           {"3/cgroup", "0::/system.slice/slurmd.service\n"}});
  const Mounts mounts{"/cg", proc.path()};
  const auto v2 = value_of(find_step_cgroups(mounts, 1, "batch"));
  CHECK(v2.job.name() == "/system.slice/slurmstepd.scope/s5K1KKYAYG5D00");
  CHECK(v2.tasks.name() == v2.job.name() + "/step_batch/user");
  CHECK(value_of(find_step_cgroups(mounts, 2, "1")).tasks.path("x") == "/cg/memory/slurm/uid_7/job_9/step_1/x");
  CHECK(refused(find_step_cgroups(mounts, 2, "11"), "no memory cgroup"));
  CHECK(refused(find_step_cgroups(mounts, 3, "0"), "no memory cgroup"));
}

TEST_CASE("memory figures keep file cache apart, on both versions") {
  const test::Folder tree({{"two/memory.stat", "anon 10\nfile 70\nfile_mapped 5\nshmem 30\n"},
                           {"two/memory.peak", "200\n"},
                           {"two/memory.max", "max\n"},
                           {"two/memory.events", "oom 1\noom_kill 2\noom_group_kill 1\n"},
                           {"one/memory.stat", "rss 1\ntotal_rss 10\ntotal_cache 70\ntotal_shmem 30\n"},
                           {"one/memory.max_usage_in_bytes", "200\n"},
                           {"one/memory.limit_in_bytes", "9223372036854771712\n"},
                           {"one/memory.oom_control", "oom_kill_disable 0\noom_kill 1\n"},
                           {"one/task_0/memory.oom_control", "oom_kill 1\n"}});
  for (const Cgroup& cgroup : {Cgroup(tree.path(), "/two"), Cgroup(tree.path(), "/one", true)}) {
    const MemoryUse use = cgroup.memory_use();
    CHECK(std::array{use.peak, use.processes, use.cache, use.shared} == std::array<Bytes, 4>{200, 10, 40, 30});
    CHECK(cgroup.memory_limit() == 0);
    CHECK(cgroup.oom_kills() == 2);
    CHECK(refused(Cgroup(tree.path(), "/gone", cgroup.is_v1()).limit_memory(mebibyte), "cannot open"));
  }
}

TEST_CASE("lists of CPUs") {
  CHECK(parse_cpu_list("0-2,8\n") == std::vector<Count>{0, 1, 2, 8});
  CHECK(parse_cpu_list("").empty());
  CHECK(parse_cpu_list("0-4294967295").empty());
}

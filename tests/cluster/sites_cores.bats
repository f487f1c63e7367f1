#!/usr/bin/env bats
# bats file_tags=slow
# guest: threads=2
# The cores of commands, on a node with two hardware threads a core.
# shellcheck disable=SC2016  # the job's shell expands them

load helpers

@test "where a core counts as one CPU, each command gets both threads of a core of its own" {
  cluster_up nodbd threads=2 whole_cores
  cat >turn <<'EOF'
#!/bin/bash
grep -oP 'Cpus_allowed_list:\s*\K.*' /proc/self/status >>cores
until (($(wc -l <cores) == 2)); do sleep 0.2; done
EOF
  chmod +x turn
  run_job pinned --eval-jobs=2 --eval-mem-per-job=50M <<<'seval exec -- ./turn & seval exec -- ./turn; wait'
  assert_equal "$(sort -u cores | grep -cxFf <(cat /sys/devices/system/cpu/cpu*/topology/thread_siblings_list))" 2
  assert_matches "$(<cores)" '^[0-9][-,][0-9].[0-9][-,][0-9]$'
}

@test "where threads are counted and only affinity confines a job, its commands stay on its own CPUs" {
  cluster_up nodbd threads=2 cgroup.conf:ConstrainCores=no
  submit first -c4 --mem=50M <<<'sleep 600'
  wait_until job_is first RUNNING
  run_job second -c4 --mem=100M <<<'echo $(taskset -cp $$; seval exec --cores 4 -- sh -c "taskset -cp \$\$")'
  assert_matches "$output" 'list: ([0-9,-]+) .*list: ([0-9,-]+)'
  assert_equal "${BASH_REMATCH[2]}" "${BASH_REMATCH[1]}"
  refute_contains "$output" 0-7
}

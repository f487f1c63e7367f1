#!/usr/bin/env bats
# bats file_tags=slow
# guest: threads=2
# A node with two hardware threads a core, at a site that counts each core as one CPU.

load helpers

@test "each command gets both threads of a core of its own" {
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

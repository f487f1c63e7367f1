#!/usr/bin/env bats
# bats file_tags=slow
# guest: memory=700M

load helpers

@test "a node that promised more memory than it has: the OOM is the node's, and the node stays up" {
  echo 1 >/proc/sys/vm/overcommit_memory # or malloc fails first
  cluster_up nodbd memory=4000
  run_job overcommitted --eval-mem-per-job=2G <<<'srun hog 1500'
  assert_equal "$(why overcommitted)" oom
  assert_matches "$output" $'seval: [^\n]*node'
  run_job next --eval-mem-per-job=100M <<<'srun limit'
  assert_contains "$output" 100
}

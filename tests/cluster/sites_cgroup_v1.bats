#!/usr/bin/env bats
# bats file_tags=slow
# guest: cgroup=1

load helpers
load helpers_sites

@test "cgroup v1: the same limits and verdicts" {
  cluster_up nodbd
  assert_main_job
}

@test "cgroup v1: seval exec limits the command or refuses it" {
  cluster_up nodbd
  run_job commands --eval-mem-per-job=100M --eval-jobs=2 <<<'seval exec -- hog 150; echo "status $?"'
  assert_matches "$output" 'seval: .*status (137|125)'
}

@test "cgroup v1: Slurm does not constrain memory" {
  cluster_up nodbd cgroup.conf:ConstrainRAMSpace=no cgroup.conf:ConstrainSwapSpace=no
  assert_main_job
}

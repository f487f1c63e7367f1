#!/usr/bin/env bats
# Limits are exact, an OOM ends its step and nothing else, and the job's output says why.
# shellcheck disable=SC2016  # the jobs' shells expand their own variables

load helpers

setup_file() { cluster_up nodbd nodes=2 cpus=4 memory=3000; }

marks_of() { grep -rhoP '^mark .*phase=\K\w+' /home/alice/.local/state/seval/*/0/"$(job_id "$1")" | xargs; }

@test "a step's limit is exact, with no swap, and the script is held to the reservation" {
  run_job exact --eval-build-mem-per-job=150M --eval-verify-mem-per-job=20M <<'EOF'
show='cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/..; echo "$SEVAL_ROLE" $(cat memory.{max,high,swap.max,oom.group})'
bash -c "$show"
srun --eval-role=build bash -c "$show"
srun --eval-role=verify bash -c "$show"
EOF
  assert_contains "$output" " $((414 << 20)) max 0 0"
  assert_contains "$output" "build $((150 << 20)) max 0 1"
  assert_contains "$output" "verify $((20 << 20)) max 0 1"
}

@test "one killed process ends its whole step, with one line, and the script goes on" {
  run_job whole --eval-mem-per-job=100M <<'EOF'
srun bash -c 'hog 300 & wait; echo partial; exit 0' || echo "srun failed"
srun --eval-oom=continue bash -c 'hog 300; echo carried on'
echo script done
EOF
  refute_contains "$output" partial
  assert_matches "$output" 'srun failed.*carried on.*script done'
  assert_equal "$(grep -c "^seval: step 0 .*OOM.*step's limit of 100M" whole.out)" 1
}

@test "an OOM on one node ends the step on all" {
  run_job everywhere -N2 --ntasks-per-node=1 --eval-mem-per-job=100M <<'EOF'
srun bash -c '((SLURM_PROCID == 1)) && hog 300; sleep 600' || echo "srun failed"
EOF
  assert_contains "$output" 'srun failed'
  assert_matches "$output" $'seval: step 0 [^\n]*on node2'
}

@test "a lone srun says why, once" {
  run ! alice srun --eval-mem-per-job=100M hog 300
  assert_equal "$(grep -c 'seval: ' <<<"$output")" 1
  assert_matches "$output" 'seval: .*100M'
}

@test "an ordinary job leaves no trace" {
  rm -rf /home/alice/.local
  run_job plain <<<'srun true; srun false; exit 3'
  refute_contains "$output" seval
  [[ ! -e /home/alice/.local ]]
}

@test "marks need no Slurm variable, no seval and no /run" {
  run_job marks --export=NONE <<'EOF'
PATH=/usr/bin
env -i seval phase bare
unshare -rm bash -c 'mount -t tmpfs none /run && echo "$SEVAL_MARK_KEY contained" >"$SEVAL_MARK"'
echo "${SEVAL_MARK_KEY:0:8}00000000 forged" >"$SEVAL_MARK"
EOF
  assert_equal "$(marks_of marks)" 'bare contained'
}

@test "outside a job, marks do nothing and commands run" {
  run -0 alice seval phase build
  assert_equal "$output" ''
  run -3 alice seval phase build -- bash -c 'exit 3'
  run -124 alice seval phase build --timeout 1s -- sleep 60
  run -2 alice seval phase 'two words'
  run -125 alice seval exec -- true
  assert_equal "$(alice seval time-left)" 2147483647
}

# bats test_tags=slow
@test "salloc's shell marks the phase through a step" {
  run -0 alice salloc -Q --time=10 bash -c 'echo "$SLURM_JOB_ID" >salloc.id; seval phase shell; seval time-left'
  ((output > 500 && output <= 600))
  assert_equal "$(marks_of salloc)" shell
}

# bats test_tags=slow
@test "the smallest limit kills the step, not slurmstepd" {
  run ! alice srun --eval-mem-per-job=1 hog 50
  assert_matches "$output" "seval: .*oom.*step's limit of 1M"
}

# bats test_tags=slow
@test "a job that leaves its memory full still gets its verdict" {
  run_job full --mem=60M <<<'exec dd if=/dev/zero of=/dev/shm/full bs=4K count=50000'
  rm /dev/shm/full
  assert_matches "$output" "seval: job [0-9]+: oom .*job's limit of 60M, filled by /dev/shm"
  run_job full --mem=60M <<<'srun dd if=/dev/zero of=/dev/shm/full bs=4K count=50000'
  rm /dev/shm/full
  assert_matches "$output" 'seval: job [0-9]+: oom .*/dev/shm'
}

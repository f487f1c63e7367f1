# guest: cpus=12
# The verdict for each way that a job can end, and where it goes.
# shellcheck disable=SC2016  # the job's shell expands these
load helpers

setup_file() {
  cluster_up nodes=2 cpus=12 slurm.conf:KillWait=20
  local small=(--mem=64M) short=(--mem=64M --time=1)
  submit overrun "${short[@]}" <<<"trap 'seval phase teardown; hog 80' TERM; echo training complete; sleep 600 & wait"
  submit shutdown "${short[@]}" <<<'seval phase teardown; sleep 600'
  submit hang "${short[@]}" <<<"srun --mem=32M bash -c 'hog 80; sleep 600'"
  submit handled "${small[@]}" <<<'srun --mem=32M hog 80 || srun --mem=32M true; exit 3'
  submit loop "${short[@]}" <<<'while srun true; do sleep 5; done'
  submit gpu_hang "${short[@]}" <<<"echo 'RuntimeError: CUDA error: out of memory'; sleep 600"
  submit warned "${short[@]}" --signal=B:USR2@20 <<<'sleep 600 & wait'
  submit step_limit "${small[@]}" --time=10 <<<'set -e; srun --time=1 sleep 600'
  submit cancelled "${small[@]}" <<<"trap 'exit 0' TERM; echo ready; sleep 600 & wait"
  submit completed "${small[@]}" <<<'srun true'
  submit failed "${small[@]}" <<<'exit 3'
  submit killed "${small[@]}" <<<"bash -c 'kill -KILL \$\$'; exit \$?"
  submit gpu "${small[@]}" <<<"echo 'torch.OutOfMemoryError: CUDA out of memory.' >&2; exit 1"
  submit batch_oom "${small[@]}" <<<'seval phase load; hog 80'
  submit hidden "${small[@]}" <<<'hog 80 & wait; exit 0'
  submit shm "${small[@]}" <<<'trap "rm /dev/shm/$$" EXIT; srun --mem=32M dd if=/dev/zero of=/dev/shm/$$ bs=1M count=45'
  submit far "${small[@]}" -N2 <<<"srun --mem=32M bash -c '((SLURM_NODEID == 0)) || { seval phase remote; hog 80; }'"
  submit array "${small[@]}" --array=0-2 <<<'case $SLURM_ARRAY_TASK_ID in 1) hog 80 ;; 2) exit 3 ;; esac'
  submit commands --eval-verify-mem-per-job=16M <<<'for size in 1 2 60; do seval exec --role verify -- hog $size; done; true'
  # A container with neither our tool nor the host's /run, and none of Slurm's variables.
  submit container "${small[@]}" --export=NONE <<'END'
unset "${!SLURM_@}"
unshare --user --map-root-user --mount bash -ec '
  mount -t tmpfs none /run
  mount --bind /dev/null /usr/bin/seval
  echo "$SEVAL_MARK_KEY boxed" >"$SEVAL_MARK"
  exit 3'
END
  wait_output cancelled ready
  alice scancel "$(job_id cancelled)"
}

# verdict NAME prints the cause, the phase and the final event.
verdict() { wait_job "$1" && why "$1" '"\(.cause) \(.phase) \(.ended_by)"'; }
comment() { sacct -nPX -j "$(job_id "$1")" -o SystemComment; }
has_comment() { [[ $(comment "$1") == "$2" ]]; }

@test "a job that plainly completes or fails leaves no trace, and still has a verdict" {
  assert_equal "$(verdict completed)" 'completed work completed'
  assert_equal "$(verdict failed)" 'failed work failed'
  assert_equal "$(why completed .recorded) $(why failed .recorded)" 'false false'
  assert_equal "$(job_output completed)$(job_output failed)$(comment failed)" ''
}

@test "exit 137 is not an OOM" { assert_equal "$(verdict killed)" 'signal work signal'; }
@test "a script that traps scancel and exits 0 is cancelled" { assert_equal "$(verdict cancelled)" 'cancelled work cancelled'; }
@test "a full GPU is found in the log" { assert_equal "$(verdict gpu)" 'gpu-oom work failed'; }
@test "an OOM kill that exit 0 hides is oom" { assert_equal "$(verdict hidden)" 'oom work completed'; }
@test "a container marks a phase from plain bash" { assert_equal "$(verdict container)" 'failed boxed failed'; }

@test "the verdict ends the output and reaches sacct" {
  assert_equal "$(verdict batch_oom)" 'oom load oom'
  assert_matches "$(grep '^seval:' batch_oom.out | tail -n1)" "oom in phase load: .*the job's limit of 64M"
  PATIENCE=60 wait_until has_comment batch_oom seval:oom:load
  assert_contains "$(alice env HOME=/tmp seval why "$(job_id batch_oom)")" "the job's limit of 64M"
  assert_equal "$(AS='env' why batch_oom .recorded)" true
  assert_equal "$(AS=bob why batch_oom '"\(.cause) \(.phase) \(.recorded)"')" 'oom load false'
}

@test "an OOM says whose limit it was, what filled it, and what to ask for" {
  assert_equal "$(verdict shm)" 'oom work failed'
  assert_equal "$(why shm '"\(.ooms[0].scope) \(.ooms[0].filled_by) \(.advice[0].option)"')" 'step /dev/shm srun --mem=48M'
}

@test "a mark and an OOM on the second node count" {
  assert_matches "$(verdict far)" '^oom remote'
  assert_equal "$(why far '.ooms[0].node')" node2
}

@test "an array gives a verdict for each task" {
  local id
  id=$(job_id array)
  run -137 alice seval wait --junit array.xml "$id"
  assert_contains "$output" '3 jobs: 1 completed, 1 failed, 1 oom'
  assert_contains "$(<array.xml)" 'tests="3" failures="2"'
  assert_equal "$(why array 'map(.job + "=" + .cause) | join(" ")')" "${id}_0=completed ${id}_1=oom ${id}_2=failed"
  run -1 alice seval why --exit-code "${id}_2"
  run -0 alice seval why "${id}_[1-2]"
}

@test "an unknown job exits 2" {
  run -2 alice seval wait 987654
  assert_contains "$output" 'job 987654 is unknown'
}

@test "commands are summed up by role, and their OOM is contained" {
  assert_equal "$(verdict commands)" 'completed work completed'
  assert_equal "$(why commands '.commands.verify | "\(.causes) \(.advice.option)"')" \
    '{"completed":2,"oom":1} --eval-verify-mem-per-job=24M'
}

@test "wait blocks until the time limit, and a trap's mark and OOM are consequences" {
  run -124 alice seval wait "$(job_id overrun)"
  assert_equal "$(verdict overrun)" 'timeout work timeout'
  assert_equal "$(why overrun '.ooms[0].effect')" consequence
  run -0 alice seval why --done-pattern '^training complete$' "$(job_id overrun)"
  assert_contains "$output" 'timeout in phase teardown'
}

@test "a hang in shutdown is a timeout in teardown" {
  assert_equal "$(verdict shutdown)" 'timeout teardown timeout'
  PATIENCE=60 wait_until has_comment shutdown seval:timeout:teardown
}

@test "a hang after an OOM kill is oom" { assert_equal "$(verdict hang)" 'oom work timeout'; }
@test "a hang after a full GPU is gpu-oom" { assert_equal "$(verdict gpu_hang)" 'gpu-oom work timeout'; }
@test "a handled OOM does not explain a later failure" { assert_equal "$(verdict handled)" 'failed work failed'; }
@test "a loop that ends because srun is refused at the limit is a timeout" { assert_matches "$(verdict loop)" '^timeout work'; }
@test "death by the warning signal is a timeout" { assert_equal "$(verdict warned)" 'timeout work signal'; }
@test "a step's own time limit is a timeout" { assert_equal "$(verdict step_limit)" 'timeout work signal'; }

@test "prune deletes records, and accounting still has the verdict" {
  run -0 alice seval prune --older-than 1d
  assert_equal "$(why batch_oom .recorded)" true
  run -0 alice seval prune --older-than 1s
  assert_equal "$(why batch_oom '"\(.cause) \(.phase) \(.recorded)"')" 'oom load false'
}

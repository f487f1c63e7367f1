#!/usr/bin/env bats
# guest: cpus=12
# The teardown reserve, and the line that a time limit leaves. The jobs all start at once.
# shellcheck disable=SC2016  # the jobs' shells expand their own variables

load helpers

setup_file() {
  cluster_up nodbd nodes=2 cpus=12 memory=3400
  # Prints when it is told to stop, and then runs its argument.
  cat >stubborn <<'EOF'
#!/bin/bash
trap 'echo "TERM on $SLURMD_NODENAME at $EPOCHSECONDS"; $1' TERM
echo "started on $SLURMD_NODENAME"
while :; do sleep 100 & wait; done
EOF
  chmod +x stubborn
  # The deadline leaves a slow guest time to start every job, and the reserve time to end them.
  local reserve=(--time=10 --eval-teardown=8:20)

  submit extended -N2 "${reserve[@]}" <<<'srun ./stubborn exit; seval time-left'
  submit overrun --time=1 --mem=200M <<<'srun --mem=100M sleep 600'
  submit outlasts --time=1 --eval-mem-per-job=20M --eval-headroom=40M <<<"seval exec -- bash -c 'setsid ./stubborn & wait'"
  submit steps -N2 "${reserve[@]}" <<'EOF'
srun ./stubborn
echo "stopped at $EPOCHSECONDS"
srun -N1 -n1 --eval-role=verify echo role step ran; echo "role step $?"
srun -N1 -n1 echo plain step ran
EOF
  submit wrapped "${reserve[@]}" <<'EOF'
srun bash -c 'seval phase work -- bash -c "(setsid ./stubborn &); sleep 600"; echo "work $?"
  seval phase more -- echo late work ran; echo "more $?"
  seval phase teardown -- echo results written'
EOF
  submit helpers -n2 "${reserve[@]}" --eval-teardown-stop=commands --eval-teardown-signal=USR1 <<'EOF'
trap 'echo script warned' USR1
srun -n1 --exact bash -c 'until [[ -e helpers.go ]]; do sleep 2; done; echo helper spared' &
seval phase work -- srun -n1 --exact ./stubborn; echo "work $?"
touch helpers.go; wait
EOF
  submit commands "${reserve[@]}" --eval-mem-per-job=50M <<'EOF'
seval exec -- ./stubborn &
running=$!
until grep -q started commands.out; do sleep 1; done
seval exec -- echo waiter ran; echo "waiter $?"
wait $running; echo "running $?"
seval exec -- echo late ran; echo "late $?"
EOF
  wait_output extended 'started on node2'
  scontrol update job "$(job_id extended)" TimeLimit=11
  [[ $SEVAL_SLOW ]] || return 0
  submit shortened -N2 --time=30 --eval-teardown=8 <<<'srun ./stubborn exit'
  submit own -N2 --time=10 <<<'srun --eval-teardown=8:20 ./stubborn exit'
  wait_output own 'started on node2'
  scontrol update job "$(job_id own)" TimeLimit=11
  submit suspended -N2 "${reserve[@]}" <<<'srun ./stubborn exit'
  wait_output shortened 'started on node2'
  scontrol update job "$(job_id shortened)" TimeLimit=11
  wait_output suspended 'started on node2'
  scontrol suspend "$(job_id suspended)"
  sleep 100
  scontrol resume "$(job_id suspended)"
  date -d "$(job_field suspended EndTime)" +%s >suspended.limit
}

# after_start NAME SECONDS
after_start() { echo $(($(date -d "$(job_field "$1" StartTime)" +%s) + $2)); }

# assert_stopped_at NAME DEADLINE NODES. Never early; late only by what emulation on a busy host explains.
assert_stopped_at() {
  local times time
  wait_job "$1"
  mapfile -t times < <(grep -oP '^TERM on \w+ at \K\d+' "$1.out")
  ((${#times[@]} == $3)) || fail "want $3 SIGTERMs in:" "$(job_output "$1")"
  for time in "${times[@]}"; do
    ((time >= $2 && time <= $2 + 15)) || fail "SIGTERM came $((time - $2)) s after the deadline"
  done
}

@test "at the deadline steps get SIGTERM on every node, then SIGKILL, and the script goes on" {
  local deadline
  deadline=$(after_start steps 100)
  assert_stopped_at steps "$deadline" 2
  output=$(job_output steps)
  assert_matches "$output" $'seval: step 0 [^\n]*teardown deadline. This was not OOM.*stopped at ([0-9]+)'
  ((BASH_REMATCH[1] >= deadline + 30))
  assert_matches "$output" 'role step 124.*plain step ran'
  refute_contains "$output" 'role step ran'
  assert_equal "$(why steps)" timeout
}

@test "a wrapped command is stopped with its whole tree, and its step is spared" {
  assert_stopped_at wrapped "$(after_start wrapped 100)" 1
  assert_matches "$(job_output wrapped)" 'work 124.*more 124.*results written'
  refute_contains "$(job_output wrapped)" 'late work ran'
  assert_equal "$(why wrapped '.cause + " " + .phase')" 'timeout work'
}

@test "helpers can be spared and the script warned; a wrapped srun still gets its grace" {
  assert_stopped_at helpers "$(after_start helpers 100)" 1
  assert_matches "$(job_output helpers)" 'script warned.*work 124.*helper spared'
}

@test "the deadline stops running commands, and refuses waiting and later ones" {
  assert_stopped_at commands "$(after_start commands 100)" 1
  assert_matches "$(job_output commands)" 'waiter 124.*running 124.*late 124'
  refute_contains "$(job_output commands)" ' ran'
}

@test "a step that hits the time limit is told that it was not OOM" {
  wait_job overrun
  assert_equal "$(grep -cE "^seval: step 0 .*time limit.*not OOM.* of 100M" overrun.out)" 1
}

@test "no process or cgroup of a command outlives the time limit" {
  wait_job outlasts
  assert_contains "$(job_output outlasts)" started
  assert_equal "$(why outlasts)" timeout
  assert_equal "$(grep -lsa SLURM_JOB_NAME=outlasts /proc/[0-9]*/environ)" ''
  assert_equal "$(find /sys/fs/cgroup -path "*/job_$(job_id outlasts)/*seval")" ''
}

@test "time-left follows scontrol update" {
  submit clock --time=10 <<<'seval time-left; until [[ -e clock.go ]]; do sleep 0.5; done; seval time-left'
  wait_output clock '^[0-9]'
  scontrol update job "$(job_id clock)" TimeLimit=30
  touch clock.go
  wait_job clock
  mapfile -t left < <(job_output clock)
  ((left[0] > 540 && left[0] <= 600 && left[1] > 1700 && left[1] <= 1800))
}

@test "an extended limit is followed on every node" {
  assert_stopped_at extended "$(after_start extended 160)" 2
  grep -qx 0 extended.out
}

# bats test_tags=slow
@test "a shortened limit is followed on every node" {
  assert_stopped_at shortened "$(after_start shortened 180)" 2
}

# bats test_tags=slow
@test "a suspend moves the deadline" {
  assert_stopped_at suspended $(($(<suspended.limit) - 500)) 2
}

# bats test_tags=slow
@test "a reserve that only the srun has follows the limit too" {
  assert_stopped_at own "$(after_start own 160)" 2
}

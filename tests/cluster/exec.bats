#!/usr/bin/env bats
# seval exec: a limit, cores and a verdict for each command, and nothing left behind.
# shellcheck disable=SC2016  # the jobs' shells expand their own variables

load helpers

setup_file() { cluster_up nodbd gpus=2 cgroup.conf:ConstrainDevices=yes; }

nothing_is_left() {
  [[ -z $(find /sys/fs/cgroup -type d -name seval) ]] && ! grep -qsaP '^sleep\x00777' /proc/[0-9]*/cmdline
}

teardown() {
  PATIENCE=20 wait_until nothing_is_left
  assert_no_drain
}

@test "input, output, signals and the exit status pass through" {
  run_job through --eval-mem-per-job=100M <<'EOF'
echo text | seval exec -- tr a-z A-Z
seval exec -- bash -c 'exit 7'; echo "exit $?"
seval exec -- no-such-program; echo "missing $?"
seval exec -- /etc/passwd; echo "not a program $?"
seval exec --mem=lots -- true; echo "usage $?"
seval exec -- bash -c 'kill -KILL $$'; echo "killed $?"
seval exec -- bash -c 'trap "exit 9" USR1; touch trapping; while sleep 0.2; do :; done' &
until [[ -e trapping ]]; do sleep 0.2; done
kill -USR1 $!; wait $!; echo "trapped $?"
EOF
  assert_matches "$output" 'TEXT.*exit 7.*missing 127.*not a program 126.*usage 125.*killed 137.*trapped 9'
  refute_contains "$output" OOM
}

@test "a signal to the whole job reaches a wrapped command once" {
  cat >count.py <<'EOF'
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])  # real-time signals are queued, not merged
print(sys.argv[1], "ready", flush=True)
signal.sigwait([signal.SIGRTMIN])
print(sys.argv[1], "twice" if signal.sigtimedwait([signal.SIGRTMIN], 3) else "once")
EOF
  submit once --eval-mem-per-job=100M <<'EOF'
trap : RTMIN
seval exec -- python3 count.py exec &
seval phase work -- python3 count.py phase &
until wait; do :; done
EOF
  wait_output once 'exec ready'
  wait_output once 'phase ready'
  scancel --full --signal="$(kill -l RTMIN)" "$(job_id once)"
  wait_job once
  assert_equal "$(grep -cE '^(exec|phase) once' once.out)" 2
}

@test "a timeout sends one SIGTERM through nested wrappers" {
  cat >saves <<'EOF'
#!/bin/bash
trap 'trap - TERM; sleep 0.5; echo saved; exit' TERM
sleep 777 &
wait
EOF
  chmod +x saves
  run_job layers --eval-mem-per-job=100M <<<'seval phase work --timeout 6s -- seval exec -- ./saves; echo "status $?"'
  assert_matches "$output" 'saved.*status 124'
}

@test "a timeout spares the tee that the output goes through" {
  run_job piped --eval-mem-per-job=100M <<'EOF'
seval exec --timeout 4s -- bash -c 'trap "sleep 0.3; echo saved; exit" TERM; sleep 777 & wait' > >(tee piped.log)
echo "status $?"
EOF
  assert_contains "$output" 'status 124'
  assert_equal "$(<piped.log)" saved
}

@test "a waiting command adds nothing to the load average" {
  run_job waiting --eval-mem-per-job=100M <<'EOF'
seval exec -- bash -c 'touch has-turn; until [[ -e waiting.go ]]; do sleep 0.2; done' &
until [[ -e has-turn ]]; do sleep 0.2; done
seval exec -- true &
until child=$(pgrep -P $!) && [[ $(ps -o state= "$child") == S ]]; do sleep 0.2; done
echo "state $(ps -o state= $!)"
touch waiting.go
wait
EOF
  assert_contains "$output" 'state S'
}

@test "an OOM at a container's own limit is not the command's" {
  submit boxed --eval-mem-per-job=200M <<'EOF'
seval exec -- bash -c '(echo "$SEVAL_CGROUP $BASHPID"; until [[ -e boxed.go ]]; do sleep 0.2; done; exec hog 60); exit 3'
echo "status $?"
EOF
  wait_output boxed ^/
  local cgroup pid
  read -r cgroup pid <boxed.out
  cgroup=/sys/fs/cgroup$cgroup
  # As a container engine does.
  echo +memory >"$cgroup/cgroup.subtree_control"
  mkdir "$cgroup/box"
  echo 20M >"$cgroup/box/memory.max"
  echo "$pid" >"$cgroup/box/cgroup.procs"
  touch boxed.go
  wait_job boxed
  assert_matches "$(job_output boxed)" 'Killed.*status 3'
  assert_equal "$(why boxed)" completed
}

@test "an OOM kills the whole command, and no more" {
  run_job contained --eval-mem-per-job=100M <<'EOF'
seval exec --name 'a "name"' --result oom.json -- bash -c 'hog 300 & wait; sleep 5; echo survived'; echo "oom $?"
seval exec --result fits.json -- hog 40
seval exec --result quiet.json -- no-such-program 2>&-
seval exec --timeout 1s --result late.json -- bash -c 'trap "" TERM; sleep 777'; echo "late $?"
EOF
  assert_matches "$output" 'seval: .*limit of 100M.*oom 137.*seval: .*not OOM.*late 124'
  refute_contains "$output" survived
  assert_equal "$(jq -c '[.name, .cause, .limit_bytes]' oom.json)" '["a \"name\"","oom",104857600]'
  assert_equal "$(jq '.cause == "completed" and .peak_bytes > 40e6 and .cpu_seconds > 0' fits.json)" true
  assert_equal "$(jq -r .cause late.json)" timeout
  assert_equal "$(jq .exit_code quiet.json)" 127
  assert_equal "$(job_state contained)" COMPLETED
}

@test "commands take turns, on cores of their own" {
  cat >turn <<'EOF'
#!/bin/bash
cpus=$(grep -oP 'Cpus_allowed_list:\s*\K.*' /proc/self/status)
mkdir "cpus-$cpus" && echo "$SEVAL_ROLE $SEVAL_MEM_BYTES $(nproc) $PYTEST_XDIST_AUTO_NUM_WORKERS"
until (($(ls -d cpus-* | wc -l) == 2)) || [[ -e met ]]; do sleep 0.1; done
touch met; sleep 0.3; rmdir "cpus-$cpus"
EOF
  chmod +x turn
  run_job turns --eval-build-jobs=2 --eval-build-cores-per-job=2 --eval-mem-per-job=50M <<'EOF'
seq 6 | xargs -P6 -I{} seval exec --role build -- ./turn
seval exec --mem 1G -- true; echo "too large $?"
seval exec --cores 5 -- true; echo "too wide $?"
EOF
  assert_equal "$(grep -c '^build 52428800 2 2$' turns.out)" 6
  assert_matches "$output" 'needs 1G.*too large 125.*needs 5 cores.*too wide 125'
}

@test "a nested call does not deadlock, and its OOM is its own" {
  run_job nested --eval-mem-per-job=200M <<'EOF'
seval exec -- bash -c 'seval exec -- echo inner; seval exec --mem 50M -- hog 100; echo "inner $?"; exit 4'
echo "outer $?"
EOF
  assert_matches "$output" 'inner.*inner 137.*outer 4'
}

@test "no daemon outlives its command, its seval or its job" {
  submit daemons --eval-mem-per-job=100M <<'EOF'
seval exec -- bash -c 'setsid sleep 777 & echo $! >first.pid'
grep -qsa 777 "/proc/$(<first.pid)/cmdline" && echo first survived
seval exec -- bash -c 'setsid sleep 777 & echo $! >second.pid; wait' &
until [[ -s second.pid ]]; do sleep 0.2; done
kill -KILL $!
seval exec -- bash -c 'grep -qsa 777 "/proc/$(<second.pid)/cmdline" && echo second survived
  trap "" TERM; setsid sleep 777 & echo ready; wait'
EOF
  wait_output daemons '^ready'
  run ! nothing_is_left
  scancel "$(job_id daemons)"
  wait_job daemons
  run ! grep -E '^(first|second) survived' daemons.out
}

@test "it works in a step that has the whole job, and is refused in one that has a part" {
  run_job parts --eval-mem-per-job=100M --eval-jobs=2 <<'EOF'
srun seval exec -- echo unlimited; echo "part $?"
srun --mem=200M -c2 seval exec -- limit
EOF
  assert_matches "$output" $'has a part.*part 125\n100'
  refute_contains "$output" unlimited
}

@test "a command has the GPUs of its task, and no others" {
  cat >gpus <<'EOF'
#!/bin/bash
for gpu in 0 1; do if test -r /dev/nvidia$gpu; then usable+=$gpu; fi; done
echo "$1$SLURM_LOCALID $usable"
EOF
  chmod +x gpus
  run_job devices --mem=200M -n2 --gres=gpu:2 <<'EOF'
seval exec -- ./gpus script
srun -n1 -c2 --gres=gpu:1 seval exec -- seval exec -- ./gpus step
srun -n2 --gpus-per-task=1 --gpu-bind=single:1 bash -c './gpus task; seval exec -- ./gpus command' | sort >tasks
EOF
  assert_matches "$output" $'^script0 01\nstep0 [01]\n'
  assert_equal "$(sed -n s/^command//p tasks)" "$(sed -n s/^task//p tasks)"
  assert_equal "$(grep -c ^command tasks)" 2
}

# bats test_tags=slow
@test "commands freeze with the job" {
  submit frozen --eval-mem-per-job=100M <<'EOF'
seval exec -- bash -c 'echo ready; until [[ -e frozen.go ]]; do sleep 0.2; done; echo woke'
EOF
  wait_output frozen ready
  scontrol suspend "$(job_id frozen)"
  wait_until grep -q 'frozen 1' "$(find /sys/fs/cgroup -path '*/seval/cgroup.events')"
  touch frozen.go
  sleep 3
  refute_contains "$(job_output frozen)" woke
  scontrol resume "$(job_id frozen)"
  wait_output frozen woke
  wait_job frozen
}

# bats test_tags=slow
@test "a process outside the step is not served, though it is the user's" {
  submit host --eval-mem-per-job=100M <<<'echo "$SEVAL_SOCKET"; until [[ -e host.go ]]; do sleep 0.5; done'
  wait_output host @seval
  run -125 alice env SEVAL_SOCKET="$(head -1 host.out)" seval exec -- true
  assert_contains "$output" 'does not belong to the step'
  run -125 bob env SEVAL_SOCKET="$(head -1 host.out)" seval exec -- true
  assert_contains "$output" 'another user'
  touch host.go
  wait_job host
}

# bats test_tags=slow
@test "garbage and idle connections neither grow slurmstepd nor stall the step" {
  cat >flood.py <<'EOF'
import os, random, socket, subprocess
random.seed(1)
def connect():
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.connect("\0" + os.environ["SEVAL_SOCKET"][1:])
    return client
idle = [connect() for _ in range(500)]
for _ in range(3000):
    garbage = random.choice([b"exec ", b"mark ", b""]) + random.randbytes(random.choice([9, 20000]))
    with connect() as client:
        try:
            socket.send_fds(client, [garbage], [0, 1])
        except OSError:
            pass
subprocess.run(["seval", "exec", "--", "echo", "served"], check=True)
EOF
  run_job flood --eval-mem-per-job=100M <<'EOF'
resident() { awk '/^RssAnon/ { print $2 }' /proc/$PPID/status; }
seval exec -- true
before=$(resident)
python3 flood.py
echo "grew $(($(resident) - before))"
EOF
  assert_matches "$output" 'served.grew (-?[0-9]+)'
  ((BASH_REMATCH[1] < 512))
}

# bats test_tags=slow
@test "more waiters than the watcher holds all get their turn" {
  submit crowd --eval-mem-per-job=20M --eval-jobs=2 <<'EOF'
echo "$PPID"
until [[ -e crowd.start ]]; do sleep 0.5; done
seval exec --cores 2 -- bash -c 'touch holding; until [[ -e crowd.go ]]; do sleep 1; done' &
until [[ -e holding ]]; do sleep 0.2; done
for ((waiter = 0; waiter < 60; waiter++)); do seval exec -- echo ran & done
seval phase crowded
touch crowd.go
wait
EOF
  wait_output crowd '^[0-9]'
  prlimit --pid "$(head -1 crowd.out)" --nofile=128: # it then holds 32 waiters
  touch crowd.start
  wait_job crowd
  assert_equal "$(grep -c '^ran$' crowd.out)" 60
  assert_equal "$(why crowd .phase)" crowded
}

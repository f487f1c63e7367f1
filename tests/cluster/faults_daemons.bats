#!/usr/bin/env bats
# bats file_tags=slow
# Slurm's own daemons stop, die or restart under a running job.

load helpers

setup() { cluster_up; }

# start_job NAME COMMAND: a step that runs COMMAND once `release NAME` is called.
start_job() {
  submit "$1" --eval-mem-per-job=100M <<EOF
seval phase build
srun bash -c 'echo "running under \$PPID"; until [[ -e $1.go ]]; do sleep 1; done; $2'
EOF
  wait_output "$1" running
}

release() { touch "$1".go; }

# through_outage DAEMON stop|kill: jobs end while the daemon is away, and after it is back.
through_outage() {
  local name
  start_job "$1-oom-during" 'hog 300'
  start_job "$1-completed-during" 'echo finished'
  start_job "$1-oom-after" 'hog 300'
  start_job "$1-completed-after" 'echo finished'
  cluster "$2" "$1"
  release "$1-oom-during"
  release "$1-completed-during"
  wait_output "$1-oom-during" seval:
  wait_output "$1-completed-during" finished
  sleep 10
  cluster start "$1"
  release "$1-oom-after"
  release "$1-completed-after"
  for name in "$1"-{oom,completed}-{during,after}; do
    wait_job "$name"
    assert_equal "$1-$(why "$name")" "${name%-*}"
  done
  assert_equal "$(why "$1-oom-during" .phase)" build
}

@test "the controller is down, then back" { through_outage slurmctld stop; }

@test "slurmdbd is down, then back" { through_outage slurmdbd kill; }

@test "slurmd is down, then back" { through_outage node1 stop; }

@test "a record can be read while the controller and slurmdbd are both down" {
  start_job offline 'hog 300'
  release offline
  wait_job offline
  cluster stop slurmctld
  cluster stop slurmdbd
  run --separate-stderr why offline
  cluster start slurmdbd
  cluster start slurmctld
  assert_equal "$output" oom
}

@test "a step's slurmstepd is killed: that is no OOM, and the job can still be ended" {
  start_job orphan true
  kill -KILL "$(grep -oP 'running under \K\d+' orphan.out)"
  release orphan
  sleep 10
  scancel "$(job_id orphan)"
  wait_job orphan
  assert_matches "$(why orphan)" '^(cancelled|signal|failed|unknown)$'
  assert_equal "$(why orphan .phase)" build
}

@test "the batch script's slurmstepd is killed" {
  submit headless --eval-mem-per-job=100M <<'EOF'
seval phase build
echo "running under $PPID"
until [[ -e headless.go ]]; do sleep 1; done
seval exec -- echo ran unlimited
echo "status $?"
EOF
  wait_output headless running
  kill -KILL "$(grep -oP 'running under \K\d+' headless.out)"
  release headless
  wait_output headless status
  refute_contains "$(job_output headless)" 'ran unlimited'
  scancel "$(job_id headless)"
  wait_job headless
  assert_matches "$(why headless)" '^(cancelled|unknown)$'
}

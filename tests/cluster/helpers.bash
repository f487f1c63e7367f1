# shellcheck shell=bash
# Helpers for cluster tests (`load helpers`) and for `tools/dev run` scripts. Both run as root in the guest's /work.
# The programs alice, bob, hog, limit and cluster are in tools/sandbox/guest/bin.

cd /work || exit
if declare -F bats_require_minimum_version >/dev/null; then bats_require_minimum_version 1.8.0; fi

cluster_up() { cluster up "$@"; }

fail() {
  printf '%s\n' "$@" >&2
  return 1
}

# slurm_release prints 2205, 2411 and so on.
slurm_release() { sinfo -V | sed -E 's/.* ([0-9]+)\.([0-9]+).*/\1\2/'; }

# wait_until COMMAND...: polls for up to $PATIENCE seconds.
wait_until() {
  local deadline=$((SECONDS + ${PATIENCE:-300}))
  until "$@"; do
    ((SECONDS < deadline)) || fail "gave up waiting for: $*" "$(squeue)" || return
    sleep 1
  done
}

# submit NAME [SBATCH_OPTION...] <SCRIPT: submits a bash script as alice (or $AS). Its output goes to NAME.out, and
# the other helpers know the job by NAME, in later tests too.
submit() {
  { echo '#!/bin/bash' && cat; } >"$1.sh"
  rm -f "$1.out"
  "${AS:-alice}" sbatch --parsable -J "$1" -o "$1.out" --open-mode=append "${@:2}" "$1.sh" >"$1.id"
}

job_id() { echo "$(<"$1.id")"; }

# Slurm 22.05 can miss the exit of its own message thread, and then says so in the output of any job.
job_output() { sed '/error: Timeout waiting for .*cgroup.events to become empty/d' "$1.out"; }

# job_field NAME KEY prints a value of `scontrol show job`.
job_field() { scontrol -o show job "$(<"$1.id")" | grep -oP "(^| )$2=\K\S*"; }

job_state() { job_field "$1" JobState; }
job_is() { [[ $(job_state "$1") == "$2" ]]; }

job_has_ended() {
  local id script queue
  read -r id <"$1.id"
  # squeue is costly under emulation, so ask seldom while the node holds the job's script.
  printf -v script /var/spool/slurmd/node1/job%05d "$id"
  [[ ! -e $script ]] || ((RANDOM % 8 == 0)) || return
  queue=$(squeue -h -o ' %F ') && [[ $queue != *" $id "* ]]
}

# wait_job NAME...
wait_job() {
  local name
  for name; do wait_until job_has_ended "$name" || fail "$(tail "$name.out")" "$(ps -u alice -o stat,wchan,args)" || return; done
}

# wait_output NAME REGEX
wait_output() { wait_until grep -Eqs -- "$2" "$1.out"; }

# run_job NAME [SBATCH_OPTION...] <SCRIPT: submits, waits, and leaves the job's output in $output.
# shellcheck disable=SC2034  # the caller reads it
run_job() {
  submit "$@" && wait_job "$1" && output=$(job_output "$1")
}

# why NAME [JQ_FILTER] prints part of the job's verdict, by default its cause.
why() { "${AS:-alice}" seval why --json "$(<"$1.id")" | jq -r "${2:-.cause}"; }

# assert_equal GOT WANT
assert_equal() { [[ $1 == "$2" ]] || fail "want: $2" "got:  $1"; }

# assert_contains TEXT PART
assert_contains() { [[ $1 == *"$2"* ]] || fail "want: $2" "in:   $1"; }

# refute_contains TEXT PART
refute_contains() { [[ $1 != *"$2"* ]] || fail "unwanted: $2" "in: $1"; }

# assert_matches TEXT REGEX
assert_matches() { [[ $1 =~ $2 ]] || fail "want a match of: $2" "in: $1"; }

assert_no_drain() {
  local nodes
  nodes=$(sinfo -h -N -o '%N %T %E') || return
  [[ ! $nodes =~ drain|down|fail|inval ]] || fail "a node is out of service:" "$nodes"
}

# Runs after every test of a file that defines no teardown of its own.
teardown() { assert_no_drain; }

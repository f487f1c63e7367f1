# shellcheck shell=bash
# What `tools/dev demo` runs in the guest. It fails if a job does not end as it says.
set -euo pipefail

heading() { printf '\n=== %s\n\n' "$*"; }

show() {
  echo "\$ $*"
  alice "$@" | sed 's/^/    /'
  echo
}

start() {
  mkdir -m 777 "$1"
  echo "\$ sbatch ${*:2}"
  alice sbatch --parsable -J "$1" -o "$1.out" "${@:2}" >"$1.id"
}

in_accounting() { sacct -nX -j "$(job_id "$1")" -o state | grep -qvE 'PENDING|RUNNING'; }

# report NAME CAUSE
report() {
  wait_job "$1"
  wait_until in_accounting "$1"
  show cat "$1.out"
  echo "Slurm's answer:"
  show sacct -j "$(job_id "$1")" -o jobid,jobname,reqmem,state%14,exitcode
  echo "Ours:"
  show seval why "$(job_id "$1")"
  assert_equal "$(why "$1")" "$2"
}

echo "Starting munge, MariaDB, slurmdbd, slurmctld and slurmd..."
cluster_up
show sinfo -V
show tail -n1 /etc/slurm/plugstack.conf
echo "Two training tests start now, since their time limit takes a minute to strike."
start plain training.sh
start reserved --eval-teardown=0:25 training.sh

heading "1. One build is OOM-killed; its neighbour finishes"
show tail -n+2 evaluator.sh
start evaluator evaluator.sh
report evaluator oom

heading "2. A forking supervisor: a limit and a verdict for each command"
show tail -n+2 supervisor.sh
start supervisor supervisor.sh
report supervisor completed

heading "3. A training test hangs at shutdown and hits its time limit"
show tail -n+2 training.sh
until job_has_ended plain; do
  squeue -h -j "$(job_id plain)" -o 'Waiting for the time limit: %M of %l used (Slurm checks every 30 s)'
  sleep 10
done
report plain timeout
[[ ! -e plain/metrics.json ]] || fail "metrics.json was written after all"
echo "metrics.json is lost."

heading "4. The same test with --eval-teardown=0:25"
report reserved completed
show cat reserved/metrics.json
assert_no_drain
echo "Try it yourself: tools/dev shell"

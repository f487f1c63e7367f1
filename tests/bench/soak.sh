# shellcheck shell=bash
# guest: cpus=16 timeout=7200
# `tools/dev soak [JOBS]`: jobs of 20 mixed steps each. Every count of faults must be zero.
set -euo pipefail

readonly JOBS=${1:-50} ENDINGS=(completed oom failed cancelled timeout)

# 19 steps, some of which meet a handled OOM, a failure, a timeout or a cancel; then the step that ends the job.
submit_mixed_job() {
  submit "$1" --eval-mem-per-job=64M --eval-jobs=2 --time=120 --export=ALL,ENDING="$2" <<'EOF'
expect() { "${@:2}"; status=$?; (($1 == !!status)) || echo "WRONG STATUS $status: ${*:2}"; }
for ((step = 0; step < 19; step++)); do
  seval phase "step-$step"
  case $step in
    2 | 12) expect 1 srun hog 200 ;;
    5) expect 1 srun false ;;
    8) expect 1 srun bash -c 'scancel --signal=KILL $SLURM_JOB_ID.$SLURM_STEP_ID; sleep 900' ;;
    10) expect 0 srun bash -c 'setsid sleep 900 &>/dev/null &' ;;
    15) expect 1 srun seval phase nested -- false; expect 1 seval exec --timeout 1s -- sleep 900 ;;
    17) expect 0 srun true; expect 1 seval exec -- hog 200 ;;
    *) expect 0 srun hog 8 ;;
  esac
done
seval phase last
case $ENDING in
  completed) srun true ;;
  oom) srun hog 200 ;;
  failed) srun false ;;
  cancelled) srun bash -c 'scancel $SLURM_JOB_ID; sleep 900' ;;
  timeout) srun bash -c 'touch shorten-$SLURM_JOB_ID; sleep 900' ;;
esac
EOF
}

# A job that has reached its last step asks for its time limit, however slow the machine is.
shorten_limits() {
  local request
  for request in shorten-*; do
    if [[ -e $request ]]; then scontrol update job "${request#*-}" TimeLimit=1 && rm "$request"; fi
  done
}

descriptors() { find "/proc/$(</run/cluster/node1.pid)/fd" -mindepth 1 | wc -l; }
processes() { { pgrep -u alice || true; } && { pgrep -f '^slurmstepd: \[' || true; }; }
no_processes() { [[ -z $(processes) ]]; }
cgroups() { find /sys/fs/cgroup -type d \( -name 'job_*' -o -name 'step_*' -o -name 'seval*' \); }

# calls_per_job [SBATCH_OPTION...] prints the controller calls of one job of three steps.
calls_per_job() {
  sdiag --reset >/dev/null
  submit counted "$@" <<<'srun true; srun true; srun true; echo ended'
  wait_output counted ended # by its output, since squeue would be counted
  wait_until no_processes
  sleep 3
  sdiag | awk '/by message type/ { on = 1 } /by user/ { on = 0 }
    on && /count:/ && !/STATS_INFO|REGIST|PING|ACCOUNTING/ { sub(/.*count:/, ""); calls += $1 } END { print calls }'
}

cluster_up nodbd stock
echo "Controller calls for a job of three steps:"
echo "  stock Slurm               $(calls_per_job)"
cluster_up
echo "  with the plugin           $(calls_per_job)"
echo "  with --eval-mem-per-job   $(calls_per_job --eval-mem-per-job=64M)"
echo "  with --eval-teardown      $(calls_per_job --eval-teardown=1 --time=10)"

descriptors_before=$(descriptors)
for ((job = 0; job < JOBS; job++)); do submit_mixed_job "soak-$job" "${ENDINGS[job % ${#ENDINGS[@]}]}"; done
while left=$(squeue -h | wc -l) && ((left)); do
  echo "$left of $JOBS jobs left"
  shorten_limits
  sleep 15
done
PATIENCE=30 wait_until no_processes || true

wrong=0
for ((job = 0; job < JOBS; job++)); do
  want=${ENDINGS[job % ${#ENDINGS[@]}]}:last got=$(why "soak-$job" '.cause + ":" + .phase')
  if grep 'WRONG STATUS' "soak-$job.out" || [[ $got != "$want" ]]; then
    echo "job $(job_id "soak-$job"): want $want, got $got"
    ((++wrong))
  fi
done

faults=0
report() {
  printf '%-20s %d\n' "$1" "$2"
  faults=$((faults + ($2 > 0)))
}
echo "$(sacct -anP -o jobid -j "$(cat soak-*.id | paste -sd,)" | grep -c '\.[0-9]') steps ran"
report 'wrong verdicts' $wrong
report 'drains' "$(grep -ci 'state set to DRAIN' /var/log/slurm/slurmctld.log)"
report 'leaked processes' "$(processes | wc -l)"
report 'leaked cgroups' "$(cgroups | wc -l)"
report 'leaked descriptors' $(($(descriptors) - descriptors_before))
assert_no_drain
((faults == 0))

# shellcheck shell=bash
# guest: cpus=1 instructions
# What the plugin costs a job that uses none of its options, against no plugin. The clock advances a nanosecond for each
# instruction and skips over sleep, so the host's load bends neither CPU time nor elapsed time.
set -euo pipefail
# shellcheck source=tests/bench/figures.bash
. /repo/tests/bench/figures.bash

readonly CLIENTS=/sys/fs/cgroup/clients

used() { awk '/^usage_usec/ { sum += $2 } END { print sum }' $CLIENTS/cpu.stat /sys/fs/cgroup/system.slice/cpu.stat; }
no_steps() { ! pgrep -f '^slurmstepd: \[' >/dev/null; }

# cost PLUGSTACK COMMAND...: for five runs, the CPU time in the client, slurmd, slurmstepd and the job, and the time
# that the user waits. Clients and slurmstepd read plugstack.conf each time that they start.
cost() {
  local before waited=0
  cp "$1" /etc/slurm/plugstack.conf
  before=$(used)
  for _ in 1 2 3 4 5; do
    waited=$((waited + $(microseconds as_client "${@:2}")))
    wait_until no_steps
  done
  echo "$(($(used) - before)) $waited"
}

as_client() (echo $BASHPID >$CLIENTS/cgroup.procs && exec "$@")

# compare TITLE COMMAND...
compare() {
  for _ in 1 2 3 4 5; do
    echo "$(cost /dev/null "${@:2}") $(cost floor.conf "${@:2}") $(cost plugstack.conf "${@:2}")"
  done >rounds
  awk '{ print $6, $2 }' rounds | figure "$1: time until it returns" x '<=' 1.02
  awk '{ print $5, $1 }' rounds | figure "$1: instructions" x '<=' 1.02
  awk '{ print $3, $1 }' rounds | figure "$1: instructions of an idle plugin" x '<=' 1.02
}

# quiet_step prints slurmstepd's resident KiB, and the wake-ups of all its threads in 20 s.
quiet_step() {
  local pid before
  # shellcheck disable=SC2016  # the job's shell expands it
  submit quiet <<<'echo $PPID; sleep 600'
  wait_output quiet '^[0-9]'
  pid=$(job_output quiet)
  sleep 3
  before=$(switches "$pid")
  sleep 20
  echo "$(awk '/^Rss:/ { print $2 }' "/proc/$pid/smaps_rollup") $(($(switches "$pid") - before))"
  scancel "$(job_id quiet)"
  wait_job quiet
}

switches() { cat /proc/"$1"/task/*/status | awk '/^voluntary_ctxt_switches/ { sum += $2 } END { print sum }'; }

# `sbatch --wait` looks only every two seconds, so the controller says when a job has ended.
# shellcheck disable=SC2016  # that script expands it
printf '#!/bin/sh\n[ "$JOBNAME" != timed ] || echo >/work/ended\n' | install /dev/stdin announce
mkfifo -m 666 ended
cluster_up nodbd slurm.conf:{JobAcctGatherFrequency=0,JobCompType=jobcomp/script,JobCompLoc=/work/announce}
mkdir -p $CLIENTS
cp /etc/slurm/plugstack.conf .
echo "required $PWD/libfloor_plugin.so" >floor.conf
alice srun true
compare sbatch sbatch --hold --wrap true
scancel --me
compare srun srun -Q true
compare 'batch job' sh -c 'sbatch -J timed -o /dev/null --wrap true && read -r _ <ended'

read -r resident wake_ups < <(quiet_step)
: >/etc/slurm/plugstack.conf
read -r stock_resident stock_wake_ups < <(quiet_step)
echo $((resident - stock_resident)) 1 | figure 'slurmstepd, more resident memory' KiB '<=' 1024
echo $((wake_ups - stock_wake_ups)) 1 | figure 'slurmstepd, more wake-ups in 20 quiet seconds' '' '<=' 0

# shellcheck shell=bash
# guest: cpus=1 instructions
# What the plugin costs a job that uses none of its options. The clock counts instructions, so CPU time does too.
set -euo pipefail
# shellcheck source=tests/bench/figures.bash
. /repo/tests/bench/figures.bash

readonly CLIENTS=/sys/fs/cgroup/clients

used() { awk '/^usage_usec/ { sum += $2 } END { print sum }' $CLIENTS/cpu.stat /sys/fs/cgroup/system.slice/cpu.stat; }
no_steps() { ! pgrep -f '^slurmstepd: \[' >/dev/null; }

# cost COMMAND...: the CPU time of five runs, in the client, slurmd, slurmstepd and the job.
cost() {
  local before
  before=$(used)
  for _ in 1 2 3 4 5; do
    (echo $BASHPID >$CLIENTS/cgroup.procs && exec "$@" >/dev/null)
    wait_until no_steps
  done
  echo $(($(used) - before))
}

# compare TITLE COMMAND...: clients and slurmstepd read plugstack.conf each time that they start.
compare() {
  local without
  for _ in 1 2 3 4 5; do
    : >/etc/slurm/plugstack.conf
    without=$(cost "${@:2}")
    cp plugstack.conf /etc/slurm
    echo "$(cost "${@:2}") $without"
  done | figure "$1, instructions with the plugin and without" x '<=' 1.02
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

cluster_up nodbd slurm.conf:JobAcctGatherFrequency=0
mkdir -p $CLIENTS
cp /etc/slurm/plugstack.conf .
alice srun true
compare sbatch sbatch --hold --wrap true
scancel --me
compare srun srun -Q true
compare 'batch job' sbatch --wait -o /dev/null --wrap true

read -r resident wake_ups < <(quiet_step)
: >/etc/slurm/plugstack.conf
read -r stock_resident stock_wake_ups < <(quiet_step)
echo $((resident - stock_resident)) 1 | figure 'slurmstepd, more resident memory' KiB '<=' 1024
echo $((wake_ups - stock_wake_ups)) 1 | figure 'slurmstepd, more wake-ups in 20 quiet seconds' '' '<=' 0

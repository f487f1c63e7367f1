# shellcheck shell=bash
# guest: cpus=1 instructions timeout=7200
# Many commands in one job, in ten equal parts. The clock counts instructions, so the host's load cannot bend the rate.
set -euo pipefail
# shellcheck source=tests/bench/figures.bash
. /repo/tests/bench/figures.bash

readonly COMMANDS=${1:-50000}

cluster_up nodbd
PATIENCE=7000 run_job volume --eval-mem-per-job=64M --export=ALL,PART=$((COMMANDS / 10)) <<'EOF'
set -e
. /repo/tests/bench/figures.bash
each() { seq "$PART" | xargs -n1 seval exec -- /bin/true; }
for part in {1..10}; do
  time=$(microseconds each)
  echo "part $time $(awk '/^RssAnon/ { print $2 }' /proc/$PPID/status)"
done
EOF
job_is volume COMPLETED || fail "$(job_output volume)"
awk '/^part/ { if (first) print $2, first; else first = $2 }' volume.out |
  figure "$COMMANDS commands: later tenths against the first" x '<=' 1.1
awk '/^part/ { if (!first) first = $3; last = $3 } END { print last - first, 1 }' volume.out |
  figure "$COMMANDS commands: growth of slurmstepd" KiB '<=' 64
echo "$(why volume '[.commands[].count] | add') $COMMANDS" | figure "$COMMANDS commands: share recorded" x '>=' 1

# shellcheck shell=bash
# Short commands, two at a time: bare, through `seval exec`, and through srun. The rounds alternate the three.
set -euo pipefail
# shellcheck source=tests/bench/figures.bash
. /repo/tests/bench/figures.bash

cluster_up nodbd
PATIENCE=1000 run_job rounds --eval-mem-per-job=64M --eval-jobs=2 <<'EOF'
set -e
. /repo/tests/bench/figures.bash
each() { seq "$1" | xargs -P2 -n1 "${@:2}" /bin/true; }
per_command() { time=$(microseconds each "$@") && echo $((time / $1)); }
each 10 seval exec --
for round in 1 2 3 4 5 6 7; do
  bare=$(per_command 100) ours=$(per_command 100 seval exec --) srun=$(per_command 6 srun -Q)
  echo "round $bare $ours $srun"
done
EOF
job_is rounds COMPLETED || fail "$(job_output rounds)"
awk '/^round/ { print $4, $3 }' rounds.out | figure 'seval exec against srun, commands a second' x '>=' 15
awk '/^round/ { print $3, $2 }' rounds.out | figure 'seval exec against a bare exec, time' x '<=' 2

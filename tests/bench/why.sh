# shellcheck shell=bash
# `seval why` on the host, on a record of many commands and on large logs, each beside one a hundred times smaller.
set -euo pipefail
. "$(dirname "$0")/figures.bash"

HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT

# write_record JOB COMMANDS: a job that failed, so that its log is searched (docs/records.md has the format).
write_record() {
  local folder=$HOME/.local/state/seval/bench/0/$1/1700000000-0
  mkdir -p "$folder"
  awk -v job="$1" -v commands="$2" 'BEGIN {
    print "begin format=1 at=1700000000000 cluster=bench job=" job " job_started=1700000000 step=batch node=n leads=1 ."
    for (n = 0; n < commands; n++)
      printf "command at=1700000%06d wall=9 cpu=7 name=verify-%d role=verify limit=104857600 peak=%d .\n", n, n,
        4096 * (1 + n * 7919 % 20000)
    print "end at=1700001000000 status=256 ."
  }' >"$folder/batch.n"
}

# write_logs LINE END: small.log and large.log, of that line with that line end.
write_logs() {
  head -c 1G <(yes "$1" | tr '\n' "$2") >large.log
  head -c 10M large.log >small.log
}

peak_kib() { /usr/bin/time -o peak -f %M seval why "$@" >/dev/null && cat peak; }

# measure TITLE 'SMALL ARGUMENTS' 'LARGE ARGUMENTS'
measure() {
  local small large time
  read -ra small <<<"$2"
  read -ra large <<<"$3"
  for _ in 1 2 3 4 5; do
    time=$(microseconds seval why "${large[@]}")
    echo "$time 1000000"
  done | figure "seval why, $1" s '<=' 1
  echo "$(peak_kib "${large[@]}") $(peak_kib "${small[@]}")" | figure '  memory, against a hundredth of that' x '<=' 1.25
}

exec 2> >(grep -v -e 'cannot run sacct' -e 'cannot run squeue' >&2) # the host has no Slurm
cd "$HOME"
write_record 1 1000
write_record 2 100000
[[ $(seval why 2) == *100?(,)000* ]] || { echo "seval why did not count the commands" && exit 1; }
measure '100,000 commands' 1 2
write_logs 'step 1200 | loss 0.0213 | lr 3.0e-4 | memory 71.2 GB | CUDA graph captured' '\n'
measure 'a 1 GB log' '--log small.log 1' '--log large.log 1'
write_logs 'Epoch 3:  74%|███████▍  | 14800/20000 [01:40<02:11, 4.10it/s, loss=0.0213]' '\r'
done_line='--done-pattern ^Epoch.[0-9]+.done'
measure '1 GB of progress bars, a pattern' "$done_line --log small.log 1" "$done_line --log large.log 1"

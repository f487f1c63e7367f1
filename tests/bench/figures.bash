# shellcheck shell=bash
# Timing and reporting for the benchmarks.

# microseconds COMMAND... prints how long it took.
microseconds() {
  local started=${EPOCHREALTIME/./}
  "$@" >/dev/null || return
  echo $((${EPOCHREALTIME/./} - started))
}

# figure TITLE UNIT '<='|'>=' TARGET: each line of stdin is a round's numerator and denominator.
figure() {
  awk '{ printf "%f\n", $1 / $2 }' | sort -g | awk -v title="$1" -v unit="$2" -v sense="$3" -v target="$4" '
    { round[NR] = $1 }
    END {
      if (!NR) exit 1
      median = (round[int((NR + 1) / 2)] + round[int(NR / 2) + 1]) / 2
      met = sense == "<=" ? median <= target : median >= target
      printf "%-50s %8.3f %-4s (%.3f to %.3f, n=%d)  target %s %s: %s\n", title, median, unit, round[1], round[NR], NR,
        sense, target, met ? "met" : "NOT MET"
    }'
}

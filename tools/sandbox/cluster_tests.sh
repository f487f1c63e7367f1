# shellcheck shell=bash
# Runs each bats file in a guest of its own, several at once, because tests of time limits mostly sleep.

# count passed|failed|skipped N adds to the totals of this run.
count() { echo "$1 $2" >>"$SCRATCH/counts"; }

print_totals() {
  touch "$SCRATCH/counts"
  awk '{ n[$1] += $2 } END {
    printf "%d passed, %d failed, %d skipped\n", n["passed"], n["failed"], n["skipped"]
    exit n["failed"] > 0 || n["passed"] + n["skipped"] == 0
  }' "$SCRATCH/counts"
}

# files_of_suite default|all|frameworks|docker
files_of_suite() {
  local file tags
  for file in "$REPO"/tests/cluster/*.bats; do
    tags=$(sed -n 's/^# bats file_tags=//p' "$file")
    case $1 in
      default) [[ $tags =~ slow|frameworks|docker ]] || echo "$file" ;;
      all) [[ $tags =~ frameworks|docker ]] || echo "$file" ;;
      *) [[ $tags != *"$1"* ]] || echo "$file" ;;
    esac
  done
}

# run_bats_file SLURM FILE COMMAND: a guest that dies or leaves tests unreported counts as a failure.
run_bats_file() {
  local name label log started=$SECONDS status=0 line failed skipped
  name=$(basename "$2" .bats) label="[${1##*/} $name]" log=$OUT/logs/${1##*/}-$name.tap
  in_guest "$1" "$(spec_of "$2")" "$3 /repo/tests/cluster/$name.bats" | tee "$log" |
    while IFS= read -r line; do printf '%s %s\n' "$label" "$line"; done || status=$?
  failed=$(grep -c '^not ok ' "$log") || true
  if ((status && !failed && $# == 3)) && grep -q 'Kernel panic' "$log"; then
    say "$label The emulated kernel crashed; booting once more"
    run_bats_file "$@" again
    return
  fi
  skipped=$(grep -c '^ok .* # skip' "$log") || true
  count passed $(($(grep -c '^ok ' "$log") - skipped))
  count skipped "$skipped"
  count failed $((status && !failed ? 1 : failed))
  ((status == 0)) || echo "$label $log" >>"$SCRATCH/failures"
  say "$label took $((SECONDS - started)) s"
}

# run_cluster_tests COMMAND FILE...
run_cluster_tests() {
  local slurm file guests=${SEVAL_GUESTS:-$((2 * $(nproc)))}
  mkdir -p "$OUT/logs"
  for slurm in "${RELEASES[@]}"; do
    for file in "${@:2}"; do need_machine "$slurm" "$(spec_of "$file")"; done
  done
  say "Running $(($# - 1)) files of cluster tests on Slurm ${RELEASES[*]}"
  for file in "${@:2}"; do
    for slurm in "${RELEASES[@]}"; do
      while (($(jobs -pr | wc -l) >= guests)); do wait -n || true; done
      run_bats_file "$slurm" "$file" "$1" &
    done
  done
  wait
  [[ ! -e $SCRATCH/failures ]] || sed 's/^/FAILED /' "$SCRATCH/failures"
}

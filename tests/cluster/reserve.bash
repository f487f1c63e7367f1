# shellcheck shell=bash
# Helpers for the tests of options and reserving.

install_step_programs() {
  # show LABEL: what this task got.
  cat >/usr/local/bin/show <<'EOF'
#!/bin/bash
echo "$1: role=$SEVAL_ROLE mem=$((SEVAL_MEM_BYTES >> 20)) cores=$SEVAL_CORES limit=$(limit) cpus=$(nproc)" \
  "tasks=$SLURM_STEP_NUM_TASKS"
EOF
  # meet GROUP N: succeeds only if N tasks of the group run at the same time.
  cat >/usr/local/bin/meet <<'EOF'
#!/bin/bash
touch "/work/meet.$SLURM_JOB_ID.$1.$SLURM_STEP_ID"
while ((SECONDS < 90)); do
  arrived=("/work/meet.$SLURM_JOB_ID.$1".*)
  ((${#arrived[@]} < $2)) || exec echo "$1 met on $SLURMD_NODENAME with GPUs $SLURM_STEP_GPUS."
  sleep 0.5
done
exit 1
EOF
  chmod +x /usr/local/bin/{show,meet}
}

# assert_reserves 'MEMORY CPUS' SBATCH_OPTION... [<SCRIPT]: what the scheduler shows for a held job.
assert_reserves() {
  local id shown
  id=$(alice sbatch --parsable --hold "${@:2}") || return
  shown=$(squeue -h -j "$id" -o '%m %C')
  scancel "$id"
  assert_equal "$shown" "$1"
}

# assert_refused TEXT COMMAND...
assert_refused() {
  local said
  if said=$(alice "${@:2}" 2>&1); then fail "accepted: ${*:2}" "$said" || return; fi
  assert_contains "$said" 'seval: ' && assert_contains "$said" "$1"
}

# assert_lines COUNT REGEX counts in $output.
# shellcheck disable=SC2154  # bats and run_job set it
assert_lines() { [[ $(grep -Ec -- "$2" <<<"$output") == "$1" ]] || fail "want $1 lines of: $2" "in: $output"; }

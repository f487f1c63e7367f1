# shellcheck shell=bash
# The job that every kind of site must treat alike.

# submit_main_job NAME [SBATCH_OPTION...]: one step outgrows its limit while its neighbour runs.
submit_main_job() {
  submit "$1" --eval-mem-per-job=100M --eval-jobs=2 "${@:2}" <<'EOF'
srun bash -c 'echo "limit $(limit)"; until [[ -e $SLURM_JOB_ID.hit ]]; do sleep 1; done; hog 40 && echo neighbour done' &
srun bash -c 'hog 300; sleep 20; echo survived'
status=$?
touch "$SLURM_JOB_ID.hit"
wait
exit $status
EOF
}

# assert_main_job [SBATCH_OPTION...]
assert_main_job() {
  local text
  submit_main_job main "$@"
  wait_job main
  text=$(job_output main)
  assert_equal "$(job_field main MinMemoryNode)" 472M
  assert_matches "$text" $'limit 100(\n|$)'
  assert_contains "$text" 'neighbour done'
  refute_contains "$text" survived
  assert_matches "$text" $'seval: [^\n]*100 ?M'
  assert_equal "$(why main)" oom
}

# assert_exec_is_limited: `seval exec` kills a command at its limit, and the job goes on.
assert_exec_is_limited() {
  submit commands --eval-mem-per-job=100M --eval-jobs=2 <<'EOF'
seval exec -- hog 40; echo "small $?"
seval exec -- hog 150; echo "large $?"
EOF
  wait_job commands
  assert_contains "$(job_output commands)" 'small 0'
  assert_contains "$(job_output commands)" 'large 137'
  assert_equal "$(why commands)" completed
}

assert_site_works() {
  assert_main_job "$@"
  assert_exec_is_limited
}

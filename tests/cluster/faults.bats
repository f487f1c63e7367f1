#!/usr/bin/env bats
# Bad input and broken record folders: no node drains, no job hangs, no verdict is wrong, and records stay readable.
# shellcheck disable=SC2016  # the jobs' shells expand their own variables

load helpers
load helpers_sites

RECORDS=/home/alice/.local/state/seval

setup_file() { cluster_up nodbd; }

setup() {
  cp /etc/slurm/plugstack.conf plugstack.good
  rm -rf $RECORDS
  alice mkdir -p $RECORDS
}

teardown() {
  cp plugstack.good /etc/slurm/plugstack.conf
  if mountpoint -q $RECORDS; then
    fsfreeze --unfreeze $RECORDS 2>/dev/null || true
    umount --lazy $RECORDS
  fi
  assert_no_drain
}

# With nowhere to record, the limit still holds, and the job's last line carries the verdict.
assert_runs_unrecorded() {
  submit_main_job unrecorded
  wait_job unrecorded
  output=$(job_output unrecorded)
  assert_contains "$output" 'neighbour done'
  refute_contains "$output" survived
  assert_matches "$output" $'seval: [^\n]*100 ?M'
}

@test "a typo in our settings refuses only the jobs that use our options" {
  echo 'required spank_eval.so recrod_dir=/tmp' >/etc/slurm/plugstack.conf
  run ! alice sbatch --eval-mem-per-job=100M --wrap true
  assert_matches "$output" 'seval: .*recrod_dir'
  run_job plain <<<'srun echo ran'
  assert_equal "$output" ran
}

# bats test_tags=slow
@test "a job's name stays text" {
  local name=$'it\'s "quoted"\n\e[31m$(touch injected); <b>&'
  run_job named -J "$name" --eval-mem-per-job=100M <<<'srun hog 300'
  refute_contains "$(grep seval: named.out)" $'\e'
  assert_equal "$(why named)" oom
  run alice seval why --junit named.xml "$(job_id named)"
  refute_contains "$output" $'\e'
  python3 -c 'import xml.dom.minidom as m; m.parse("named.xml")'
  [[ ! -e injected ]]
}

@test "the record folder is a link to another user's" {
  bob mkdir -p -m 755 /home/bob/records
  rmdir $RECORDS
  alice ln -s /home/bob/records $RECORDS
  assert_runs_unrecorded
  assert_equal "$(ls -A /home/bob/records)" ''
  assert_equal "$(why unrecorded)" oom
}

# bats test_tags=slow
@test "the record folder is full" {
  mount -t tmpfs -o size=4k,uid="$(id -u alice)",mode=700 full $RECORDS
  head -c 4096 /dev/zero >$RECORDS/filler
  assert_runs_unrecorded
  assert_equal "$(why unrecorded)" oom
}

# bats test_tags=slow
@test "the record folder is read-only" {
  mount -t tmpfs -o ro,uid="$(id -u alice)",mode=700 read-only $RECORDS
  assert_runs_unrecorded
  assert_equal "$(why unrecorded)" oom
}

# bats test_tags=slow
@test "the record folder is missing and cannot be made" {
  echo 'required spank_eval.so record_dir=/missing/records' >/etc/slurm/plugstack.conf
  assert_runs_unrecorded
  [[ ! -e /missing ]]
  assert_equal "$(why unrecorded)" oom
}

# bats test_tags=slow
@test "the record folder is frozen, as on a dead file server" {
  truncate -s 32M frozen.disk
  busybox mke2fs -F frozen.disk >/dev/null
  modprobe loop
  mount -t ext4 -o loop frozen.disk $RECORDS
  chown alice: $RECORDS
  fsfreeze --freeze $RECORDS
  assert_runs_unrecorded
  fsfreeze --unfreeze $RECORDS
  assert_equal "$(why unrecorded)" oom
}

# bats test_tags=slow
@test "a torn record keeps what was written whole" {
  run_job torn --eval-mem-per-job=100M <<<'seval phase build; srun hog 300'
  find $RECORDS -type f -exec truncate -s -5 {} +
  assert_equal "$(why torn '.cause + " " + .phase')" 'oom build'
  find $RECORDS -type f -exec truncate -s +4096 {} + # a crash can leave zeros at the end
  assert_equal "$(why torn '.cause + " " + .phase')" 'oom build'
}

# bats test_tags=slow
@test "nonsense in our variables, set by hand, never lifts a limit" {
  local variables variable nonsense
  run_job real --eval-mem-per-job=100M <<<'env'
  mapfile -t variables < <(grep -oE '^(SEVAL_|[A-Z_]*SPANK)\w*' real.out)
  ((${#variables[@]} > 1))
  for nonsense in '' -1 99999999999999999999G $'%n%s\n../../etc=\e' "$(printf '%060000d' 7)"; do
    for variable in "${variables[@]}" _SLURM_SPANK_OPTION_eval_eval_{mem_per_job,role}; do
      printf 'export %s=%q\n' "$variable" "$nonsense"
    done >nonsense.env
    run_job forged --mem=200M <<<'. ./nonsense.env; srun hog 400 && echo survived; hog 400 && echo survived'
    refute_contains "$output" survived
    run alice bash -c '. ./nonsense.env; srun --mem=200M hog 400'
    ((status != 0 && status != 139 && status != 134))
  done
}

# bats test_tags=slow
@test "a flood of phase marks neither grows slurmstepd nor fills the disk" {
  run_job flood <<'EOF'
resident() { awk '/^RssAnon/ { print $2 }' /proc/$PPID/status; }
seval phase first
before=$(resident)
seq 100 | xargs -P4 -I N seval phase flood-N
seq -f "$SEVAL_MARK_KEY flood-%.0f" 50000 | stdbuf -oL grep . >"$SEVAL_MARK"
echo "grew $(($(resident) - before))"
seval phase last
exit 3
EOF
  assert_matches "$output" 'grew (-?[0-9]+)'
  ((BASH_REMATCH[1] < 1024))
  (($(du -sk $RECORDS | cut -f1) < 1024))
  assert_equal "$(why flood '.cause + " " + .phase')" 'failed last'
}

# bats test_tags=slow
@test "another user can neither mark a job nor read its record" {
  submit private <<'EOF'
seval phase alices-phase
export -p | grep -E ' (SEVAL|SLURM)_' >private.env
echo ready
until [[ -e private.go ]]; do sleep 1; done
exit 3
EOF
  wait_output private ready
  run bob bash -c '. ./private.env; seval phase bobs-phase'
  touch private.go
  wait_job private
  assert_equal "$(why private .phase)" alices-phase
  chmod 755 /home/alice /home/alice/.local{,/state}
  chmod 600 private.out # its last line names the phase to whoever may read it
  run bob env HOME=/home/alice seval why --json "$(job_id private)"
  refute_contains "$output" alices-phase
  run bob grep -rs alices-phase $RECORDS
  assert_equal "$output" ''
}

#!/usr/bin/env bats
# seval submit, the example jobs and seval doctor.
# shellcheck disable=SC2016

load helpers

setup_file() {
  cluster_up nodbd 'slurm.conf:PartitionName=short Nodes=ALL MaxTime=5' \
    'slurm.conf:PartitionName=closed Nodes=ALL State=INACTIVE' 'slurm.conf:PartitionName=paused Nodes=ALL State=DOWN'
  cp /etc/slurm/plugstack.conf plugstack.saved
  alice cp -r /repo/slurm-conf-examples/{jobs,suite} .
}

teardown() {
  cp plugstack.saved /etc/slurm/plugstack.conf
  assert_no_drain
}

# verdict_of NAME prints the cause and phase of that test's job.
verdict_of() {
  local log=("$1"-*.out)
  alice seval why --json "${log[0]//[^0-9]/}" | jq -r '"\(.cause) \(.phase)"'
}

@test "each test of a suite gets its own verdict, and its teardown" {
  alice mkdir 'sub dir'
  echo 'echo made >input' >'sub dir/setup.sh'
  cat >endings.yaml <<'END'
- name: slow
  run: {script: 'date +%s.%N; trap "date +%s.%N; exit" TERM; sleep 999 & wait', timeout: 8, teardown: echo saved}
- name: passes
  working_dir: sub dir
  driver_setup: setup.sh
  run: {script: cat input, teardown: echo saved}
- name: unprepared
  driver_setup: exit 3
  run: {script: echo worked, teardown: echo saved}
- name: greedy
  run: {script: hog 300, teardown: echo saved}
  slurm: {mem: 100M}
END
  run -124 alice seval submit endings.yaml --junit report.xml
  assert_matches "$output" 'slow.*timeout.*passes.*completed.*unprepared.*failed.*greedy.*oom'
  assert_equal "$(grep -o '<testcase' report.xml | wc -l)" 4
  assert_equal "$(verdict_of slow), $(verdict_of unprepared), $(verdict_of greedy)" 'timeout work, failed setup, oom work'
  assert_equal "$(grep -lx saved {slow,passes,unprepared,greedy}-*.out | wc -l)" 4
  assert_contains "$(cat passes-*.out)" made
  refute_contains "$(cat unprepared-*.out)" worked
  # The shell starts after the clock does, and a busy guest is late with either time.
  awk '/^[0-9.]+$/ { at[++n] = $1 } END { exit !(n == 2 && at[2] - at[1] > 2 && at[2] - at[1] < 20) }' slow-*.out
}

@test "nothing runs after a lint error, a missing folder, a job that cannot fit, or a dry run" {
  local good='- {name: good, run: {script: touch ran, timeout: 60}}'
  printf '%s\n' "$good" '- {name: bad, run: {script: x, timout: 5}}' >typo.yaml
  printf '%s\n' "$good" '- {name: bad, working_dir: gone, run: {script: x}}' >folder.yaml
  printf '%s\n' "$good" '- {name: long, run: {script: x}}' >long.yaml
  run -1 alice seval submit typo.yaml
  assert_matches "$output" "typo.yaml:2.*timeout"
  run -1 alice seval submit folder.yaml
  assert_contains "$output" /work/gone
  run -1 alice seval submit long.yaml -- -p short
  assert_contains "$output" MaxTime=5
  run -2 alice seval submit long.yaml --only 'x*'
  run -0 alice seval submit long.yaml --only 'go*' --dry-run -- -p short
  assert_matches "$output" '^sbatch .*--job-name=good .*--time=2 -p short'
  refute_contains "$output" long

  echo '- {name: boxed, run: {script: x}, slurm: {site-sandbox: debian}}' >boxed.yaml
  run -1 alice seval submit boxed.yaml --dry-run
  echo 'optional spank_site.so' >>/etc/slurm/plugstack.conf
  run -0 alice seval submit boxed.yaml --dry-run
  assert_equal "$(squeue -h -t all -n good)" ''
}

# bats test_tags=slow
@test "if sbatch refuses a test, the ones before it are cancelled" {
  printf '%s\n' '- {name: first, run: {script: x}, slurm: {hold: true}}' \
    '- {name: second, run: {script: x}, slurm: {partition: closed}}' >refused.yaml
  run -1 alice seval submit refused.yaml
  assert_matches "$output" "'second' was not submitted: sbatch: error"
  assert_equal "$(squeue -h -t all -n first -o %T)" CANCELLED
}

@test "the examples lint clean and run" {
  run -0 seval lint --strict --site /etc/slurm jobs suite
  alice env -C jobs sbatch --parsable evaluator.sh >evaluator.id
  alice env -C jobs sbatch --parsable training.sh >training.id
  run -0 alice seval submit suite/suite.yaml --wait
  run -0 alice seval wait "$(job_id evaluator)" "$(job_id training)"
  assert_contains "$(cat sort_large-*.out)" '20000 sorted'
  assert_equal "$(grep -c ':1$' "jobs/slurm-$(job_id evaluator).out")" 6
  assert_equal "$(jq .steps jobs/metrics.json)" 100
}

@test "doctor passes a sound host, and its probe is killed at the limit" {
  run -0 alice seval doctor --probe
  assert_matches "$output" 'ok +the plugin is listed.*ok +sbatch loads.*passes lint.*ok +records.*ok +the limit killed.*ok +the verdict'
}

# bats test_tags=slow
@test "doctor names each fault of the plugin, even when sbatch fails" {
  local plugin=(/usr/lib/*/slurm*/spank_eval.so)
  diagnose() {
    echo "$1" >/etc/slurm/plugstack.conf
    run -1 alice seval doctor
    assert_matches "$output" "$2"
  }
  diagnose '' 'FAIL +the plugin is not listed.*fix: add the line'
  diagnose 'required /work/gone/spank_eval.so' 'FAIL +there is no file.*FAIL +sbatch fails.*records'
  head -c 2000 "${plugin[0]}" >spank_eval.so
  diagnose 'required /work/spank_eval.so' 'FAIL +the plugin is damaged.*FAIL +sbatch fails'
  python3 - "${plugin[0]}" "$(sinfo -V)" >spank_eval.so <<'END'
import sys
version = bytes(int(part) for part in sys.argv[2].split()[1].split(".")[::-1]) + b"\0"
sys.stdout.buffer.write(open(sys.argv[1], "rb").read().replace(version, bytes([0, 8, 21, 0])))
END
  diagnose 'optional /work/spank_eval.so' 'FAIL +the plugin was built for Slurm 21.08, and.*FAIL +sbatch runs without'
  diagnose 'required spank_eval.so record_dir=/usr/none' 'FAIL +.*/usr/none'
  diagnose 'required spank_eval.so env=tourch' 'eval-setting.*FAIL +.* does not pass lint'
}

# bats test_tags=slow
@test "the teardown of a cancelled test runs" {
  echo '- {name: dropped, run: {script: echo started; sleep 999, teardown: echo saved}}' >dropped.yaml
  alice seval submit dropped.yaml -- -o dropped.out | cut -d' ' -f1 >dropped.id
  wait_output dropped started
  scancel "$(job_id dropped)"
  wait_job dropped
  assert_contains "$(job_output dropped)" saved
  assert_equal "$(why dropped)" cancelled
}

# bats test_tags=slow
@test "a setup that hangs leaves the teardown its time" {
  echo '- {name: stuck, driver_setup: sleep 999, run: {script: x, timeout: 5, teardown: echo saved}}' >stuck.yaml
  run -124 alice seval submit stuck.yaml --wait -- --time=1 --eval-teardown=0:40
  assert_contains "$(cat stuck-*.out)" saved
  assert_equal "$(verdict_of stuck)" 'timeout setup'
}

# bats test_tags=slow
@test "doctor gives up on a probe that does not start, and works with no controller" {
  run -1 alice seval doctor --probe --timeout 3s -- -p paused
  assert_matches "$output" 'FAIL +.*did not end within 3s'
  assert_equal "$(squeue -h)" ''
  cluster stop slurmctld
  run alice seval doctor
  cluster start slurmctld
  assert_matches "$output" 'FAIL +the controller does not answer.*ok +sbatch loads'
}

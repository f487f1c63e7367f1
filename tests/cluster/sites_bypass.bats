#!/usr/bin/env bats
# bats file_tags=slow
# Requests that never pass through sbatch cannot reserve: they must bring enough memory of their own.

load helpers

setup_file() {
  cluster_up slurm.conf:ScronParameters=enable
  mkdir -m 777 rest
  alice env SLURMRESTD_SECURITY=disable_unshare_sysv,disable_unshare_files \
    setsid slurmrestd -a rest_auth/local unix:"$PWD/rest/socket" </dev/null &>rest/log 3>&- 4>&- &
  echo $! >rest/pid
  wait_until test -S rest/socket
}

teardown_file() { kill "$(<rest/pid)"; }

api() { alice curl -sS --unix-socket rest/socket -H 'Content-Type: application/json' "http://localhost$1" "${@:2}"; }

# submit_by_rest NAME MIB
submit_by_rest() {
  local path
  path=$(api /openapi/v3 | jq -r '.paths | keys | map(select(test("^/slurm/.*/job/submit"))) | last')
  jq -n --arg name "$1" --argjson memory "$2" --argjson old $(($(slurm_release) < 2302)) '
    {PATH: env.PATH, HOME: "/home/alice", SLURM_SPANK__SLURM_SPANK_OPTION_eval_eval_mem_per_job: "100M"} as $variables
    | {script: "#!/bin/bash\nsrun bash -c \"echo limit \\$(limit)\"",
       job: {name: $name, current_working_directory: "/work", standard_output: "/work/\($name).out",
             memory_per_node: $memory,
             environment: (if $old == 1 then $variables else $variables | to_entries | map("\(.key)=\(.value)") end)}}' |
    api "$path" -d @- | jq -e .job_id >"$1.id"
  wait_job "$1"
  output=$(job_output "$1")
}

# submit_by_cron NAME MIB: #SCRON lines take no plugin options, so the srun has them.
submit_by_cron() {
  command -v scrontab || skip "this Slurm was packaged without scrontab"
  alice scrontab - <<EOF
#SCRON -J $1 -o /work/$1.out --open-mode=append --mem=$2
* * * * * srun --eval-mem-per-job=100M bash -c 'echo limit \$($(command -v limit))'; echo ended
EOF
  wait_output "$1" ended
  alice scrontab -r
  output=$(job_output "$1")
}

assert_limited() { assert_contains "$output" 'limit 100'; }

assert_refused() {
  refute_contains "$output" 'limit 100'
  assert_matches "$output" 'seval: .*--mem'
}

@test "slurmrestd with enough memory" {
  submit_by_rest rest-enough 400
  assert_limited
}

@test "slurmrestd with too little memory is refused with advice" {
  submit_by_rest rest-short 200
  assert_refused
}

@test "scrontab with enough memory" {
  submit_by_cron cron-enough 400
  assert_limited
}

@test "scrontab with too little memory is refused with advice" {
  submit_by_cron cron-short 80
  assert_refused
}

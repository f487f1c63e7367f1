#!/usr/bin/env bats
# The options, what a job reserves, and what each of its steps gets.

load helpers
load reserve

setup_file() {
  cluster_up nodbd nodes=2 gpus=4 memory=200000
  install_step_programs
}

@test "every option is in the help of all three commands" {
  local command option
  for command in sbatch salloc srun; do
    run "$command" --help
    for option in {,build-,verify-}{mem-per-job,cores-per-job,jobs} config headroom role oom teardown{,-signal,-stop}; do
      assert_contains "$output" "--eval-$option="
    done
  done
}

@test "the scheduler shows the pool and its headroom" {
  assert_reserves '33032M 1' --eval-mem-per-job=32G --wrap true
  assert_reserves '8480M 6' --eval-build-jobs=2 --eval-build-mem-per-job=4G --eval-build-cores-per-job=3 \
    --eval-verify-jobs=4 --eval-verify-mem-per-job=1G --wrap true
  assert_reserves '2148M 4' --eval-jobs=2 <<'EOF'
#!/bin/sh
#SBATCH --eval-mem-per-job=1gib --eval-jobs=3
#SBATCH --eval-headroom=100 --eval-cores-per-job=2
EOF
}

@test "the user's own request is kept, or refused with the arithmetic" {
  assert_reserves '5G 4' --mem=5G --eval-mem-per-job=1G --eval-jobs=2 -c4 --wrap true
  assert_reserves '2G 2' --eval-mem-per-job=1G --eval-jobs=2 --mem-per-cpu=2G --wrap true
  assert_reserves '0 1' --eval-mem-per-job=1T --mem=0 --wrap true
  assert_refused '2 x 1G + 272M headroom = 2320M' sbatch --eval-mem-per-job=1G --eval-jobs=2 --mem=2G --wrap true
  assert_refused '2 x 2 = 4' sbatch -c3 --eval-cores-per-job=2 --eval-jobs=2 --wrap true
}

@test "bad requests are refused at submit time" {
  assert_refused 'is zero' sbatch --eval-mem-per-job=0 --wrap true
  assert_refused 'no time for work' sbatch -t 5 --eval-teardown=5:00 --wrap true
  assert_refused heterogeneous sbatch --eval-mem-per-job=1G : -n1 --wrap true
  assert_equal "$(squeue -h -t PD,R)" ''
}

@test "each srun is one evaluator job of its role, and typed options win" {
  printf '%s\n' 'other: {jobs: x}' 'evaluator:' '  build_jobs: 2' '  build_cores_per_job: 2' '  memory_per_job: 100M' \
    '  build_memory_per_job: 150M' '  idle_timeout: 30' '  cpu_tag: x86' >roles.yaml
  echo "$PATH" >roles.path
  submit roles --hold --export=NONE --eval-config=roles.yaml --eval-verify-mem-per-job=80M <<'EOF'
PATH=$(<roles.path)
echo "script: $(limit) $SEVAL_IDLE_TIMEOUT $SEVAL_CPU_TAG"
srun /usr/local/bin/show shared &
srun --eval-role=verify /usr/local/bin/show verify &
srun --eval-role=build --export=ALL show build &
wait
srun --export=ALL --mem=60M -c3 show typed
EOF
  rm roles.yaml
  scontrol release "$(job_id roles)"
  wait_job roles
  output=$(job_output roles)
  assert_contains "$output" 'script: 572 30 x86'
  assert_contains "$output" 'shared: role=shared mem=100 cores=1 limit=100 cpus=1 tasks=1'
  assert_contains "$output" 'verify: role=verify mem=80 cores=1 limit=80 cpus=1 tasks=1'
  assert_contains "$output" 'build: role=build mem=150 cores=2 limit=150 cpus=2 tasks=1'
  assert_contains "$output" 'typed: role=shared mem=60 cores=3 limit=60 cpus=3 tasks=1'
}

@test "as many steps as asked run side by side on each node, with their share of its GPUs" {
  run_job pool -N2 --gres=gpu:4 --eval-jobs=2 --eval-mem-per-job=100M <<'EOF'
srun -N1-2 meet all 4 &
for _ in 1 2 3; do srun meet all 4 & done
wait
EOF
  assert_equal "$(grep -v ^seval: <<<"$output" | sort)" "$(printf 'all met on node%s with GPUs %s.\n' 1 0,1 1 2,3 2 0,1 2 2,3)"
}

@test "a lone srun asks for one evaluator job" {
  # shellcheck disable=SC2016  # the task expands it
  run --separate-stderr alice srun --eval-jobs=4 --eval-mem-per-job=100M --eval-cores-per-job=2 \
    bash -c 'show lone; squeue -h -j "$SLURM_JOB_ID" -o "job: %m %C"'
  assert_equal "${lines[*]}" 'lone: role=shared mem=100 cores=2 limit=100 cpus=2 tasks=1 job: 100M 2'
}

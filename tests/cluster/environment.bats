#!/usr/bin/env bats
# The environment rules, on two nodes that have 8 CPUs and 2 GPUs each.
# shellcheck disable=SC2016

load helpers

setup_file() {
  cluster_up nodbd nodes=2 gpus=2
  # show NAME... prints the variables' values, with - for one that is not set.
  cat >show <<'END'
#!/bin/bash
values=()
for name; do values+=("${!name--}"); done
echo "${values[*]}"
END
  chmod 755 show
  export COUNTS='PYTEST_XDIST_AUTO_NUM_WORKERS PYTHON_CPU_COUNT JULIA_CPU_THREADS'
  export POOLS='LOKY_MAX_CPU_COUNT RAYON_NUM_THREADS CARGO_BUILD_JOBS'
  export JAX='SLURM_STEP_NODELIST SLURM_NTASKS SLURM_PROCID SLURM_LOCALID JAX_LOCAL_DEVICE_IDS'
}

# expect LINE... compares them with $output, less the verdict that a job with an --eval option ends with.
expect() { assert_equal "$(sed '/^seval: job .*: completed/d' <<<"$output")" "$(printf '%s\n' "$@")"; }

# limit_due NAME prints the end time of a job of ten minutes.
limit_due() { echo $(($(date -d "$(job_field "$1" StartTime)" +%s) + 600)); }

# in_salloc OPTION... <SCRIPT runs the script as salloc's command, and leaves what it prints in $output.
in_salloc() {
  cat >salloc.sh
  output=$(alice script -qec "salloc -Q $* bash salloc.sh" /dev/null </dev/null | tr -d '\r')
}

@test "a one-task batch step gets JAX's node list, the end time and its own size; each step gets them anew" {
  run_job one -w node1 -n1 -c4 --mem=1000 -t10 <<'END'
./show $JAX
./show $COUNTS $POOLS RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES
srun -c2 --mem=500 ./show $COUNTS RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES
srun -c1 --export=NONE ./show $COUNTS
srun -c2 --export=ALL,PYTHON_CPU_COUNT=4 ./show $COUNTS
PYTEST_XDIST_AUTO_NUM_WORKERS=7 srun -c2 ./show $COUNTS
srun --export=NONE ./show SLURM_JOB_END_TIME
END
  expect 'node1 1 0 0 -' '4 4 4 - - - 314572800' '2 2 2 157286400' '1 1 1' '2 4 2' '7 2 2' \
    "$(limit_due one)"
}

# bats test_tags=slow
@test "other batch steps are not made to look like a launch, and mpirun's ranks inherit no Python count" {
  submit uncounted -c2 <<<'./show $JAX'
  submit gpus -n1 --gres=gpu:2 <<<'./show $JAX'
  run_job many -N1 -n4 <<'END'
./show $JAX $COUNTS
srun -n2 -c2 --cpu-bind=none ./show $COUNTS $POOLS
END
  expect '- 4 0 0 - 4 - 4' '2 2 2 2 2 2' '2 2 2 2 2 2'
  wait_job uncounted gpus
  assert_equal "$(job_output uncounted)" '- - 0 0 -'
  assert_equal "$(job_output gpus)" '- 1 0 0 -'
}

@test "a job with the whole node gets no counts until its memory is too small for them" {
  submit whole --exclusive --mem=1000 <<<'./show $COUNTS $POOLS'
  run_job capped --exclusive --mem=1000 --eval-mem-per-worker=300M --eval-env=build,threads,ray <<'END'
./show $COUNTS $POOLS OMP_NUM_THREADS MAKEFLAGS CMAKE_BUILD_PARALLEL_LEVEL CTEST_PARALLEL_LEVEL RAY_OVERRIDE_RESOURCES
srun -n1 -c8 --mem=200 ./show $COUNTS
END
  expect '3 3 3 3 3 3 3 -j3 3 3 {"CPU":3,"memory":734003200}' '1 1 1'
  wait_job whole
  assert_equal "$(job_output whole)" '- - - - - -'
}

@test "a nested job starts clean, and keeps the user's settings" {
  cat >child <<'END'
#!/bin/bash
./show SLURM_NTASKS SLURM_ARRAY_TASK_ID SLURM_STEP_NODELIST SLURM_MEM_PER_NODE SLURM_CPU_BIND SLURM_HINT $COUNTS
srun -c3 nproc
seval env | grep -c '^SLURM_MEM_PER_NODE '
END
  run_job parent -N1 -n2 --mem=200 --array=7 <<'END'
export JULIA_CPU_THREADS=5
srun -n1 --exact env SLURM_HINT=multithread sbatch --parsable -o child.out -c3 --mem-per-cpu=100 child >child.id
sbatch --parsable -o kept.out --eval-env=-nested --wrap './show SLURM_ARRAY_TASK_ID' >kept.id
END
  wait_job child kept
  output=$(job_output child)
  expect '- - - - - multithread 3 3 5' 3 1
  output=$(job_output kept)
  expect 7
}

# bats test_tags=slow
@test "SLURM_TRES_PER_TASK agrees with the job" {
  SLURM_TRES_PER_TASK=cpu:5 run_job tres -c2 <<<'./show SLURM_TRES_PER_TASK; srun nproc'
  assert_matches "$output" $'^cpu[:=]2\n2$'
}

@test "single: the batch step is one process with every GPU, and srun starts the tasks that it would have" {
  submit unsized -N1 --exclusive --mem=500 --export="PATH=$PATH" --eval-env=single <<'END'
./show SLURM_NTASKS
srun --ntasks-per-node=2 ./show SLURM_NTASKS
END
  run_job single -N2 -n4 --gres=gpu:2 --eval-env=single <<'END'
./show $JAX
srun ./show SLURM_NTASKS JAX_LOCAL_DEVICE_IDS
END
  expect 'node1 1 0 0 0,1' '4 -' '4 -' '4 -' '4 -'
  wait_job unsized
  output=$(job_output unsized)
  expect 1 2 2
}

# bats test_tags=slow
@test "torch: ranks in srun steps only, and a port for each step" {
  run_job torch -N2 --ntasks-per-node=2 --eval-env=torch <<'END'
./show RANK MASTER_PORT
srun ./show RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE MASTER_ADDR MASTER_PORT | sort
srun -N1 -n1 -w node2 ./show MASTER_ADDR MASTER_PORT
END
  local port
  port=$(awk 'NR == 2 { print $6 }' <<<"$output")
  expect '- -' "0 4 0 2 node1 $port" "1 4 1 2 node1 $port" "2 4 0 2 node1 $port" "3 4 1 2 node1 $port" \
    "node2 $((port + 1))"
}

# bats test_tags=slow
@test "srun-cpus: srun takes the job's CPUs per task on every release" {
  run_job inherit -N1 -n2 -c2 --eval-env=srun-cpus <<<'srun -n1 nproc'
  expect 2
}

# bats test_tags=slow
@test "rules can be turned off by the job and chosen by the site; an unknown one is refused with the list" {
  submit off -n1 -c2 --eval-env=none <<<'./show SLURM_STEP_NODELIST $COUNTS; srun ./show $COUNTS'
  run_job less -c2 --eval-env=-python <<<'./show $COUNTS'
  expect '2 - 2'
  wait_job off
  output=$(job_output off)
  expect '- - - -' '- - -'

  run ! alice sbatch --eval-env=tourch --wrap true
  assert_matches "$output" "tourch.*single.*torch"

  cp /etc/slurm/plugstack.conf plugstack.saved
  echo 'required spank_eval.so env=threads,-julia' >/etc/slurm/plugstack.conf
  run alice srun -c2 ./show JULIA_CPU_THREADS OMP_NUM_THREADS
  cp plugstack.saved /etc/slurm/plugstack.conf
  expect '- 2'
}

@test "an salloc shell gets SLURM_LOCALID without losing a GPU, and its steps get Slurm's own values" {
  in_salloc -N1 -n2 --gres=gpu:2 -t10 <<'END'
./show $JAX $COUNTS
srun ./show SLURM_LOCALID JAX_LOCAL_DEVICE_IDS | sort
srun -n1 ./show SLURM_JOB_END_TIME | date -f <(sed s/^/@/) +%FT%T | grep -cf - <(squeue -h -j $SLURM_JOB_ID -o %e)
END
  expect '- 2 - 0 0,1 - - -' '0 -' '1 -' 1
  in_salloc -N1 -n2 --eval-env=single <<<'./show $JAX; srun ./show SLURM_NTASKS'
  expect 'node1 1 0 0 -' 2 2
}

@test "a login that has only SLURM_JOB_ID gets the rules from the profile snippet" {
  run_job login -w node1 -c2 --mem=1000 --gres=gpu:2 -t10 <<'END'
login() { env -i PATH="$PATH" SLURM_JOB_ID="$SLURM_JOB_ID" "$@"; }
login sh -c ". /repo/slurm-conf-examples/profile.d/seval.sh; ./show $JAX $COUNTS SLURM_JOB_END_TIME"
login bash -c "eval \"\$(seval env --export --eval-env=single --eval-mem-per-worker=1G)\"; ./show $JAX $COUNTS"
echo "[$(seval env --export)]"
END
  expect "- - - 0 0,1 2 2 2 $(limit_due login)" 'node1 1 0 0 0,1 1 1 1' '[]'
}

# bats test_tags=slow
@test "seval env shows each change, the old value and the reason" {
  run_job shown -N1 -n4 --eval-env=single <<<'seval env'
  assert_matches "$output" 'SLURM_NTASKS +1 +4 +single +[a-zA-Z]'
  assert_matches "$output" 'JULIA_CPU_THREADS +4 +\(unset\) +julia +[a-zA-Z]'
}

# bats test_tags=slow
@test "a script that exports SLURM_CPUS_PER_TASK can still srun, and a command has sizes of its own" {
  run_job resized -n1 -c4 --mem=1000 --eval-mem-per-worker=100M <<'END'
SLURM_CPUS_PER_TASK=2 srun true && echo ran
seval exec --cores 3 --mem 200M -- ./show $COUNTS
END
  expect ran '2 2 2'
}

# bats test_tags=slow
@test "the end time costs one controller call a job, with a limit or without, and none where Slurm gives it" {
  local calls=0 limit
  [[ $(slurm_release) != 2205 ]] || calls=3
  sdiag -r
  for limit in 10 0; do
    submit "timed$limit" -N2 "-t$limit" <<<'srun true; srun --export=NONE /bin/true; echo ended'
    wait_output "timed$limit" ended
  done
  alice srun -N2 -t10 true
  assert_equal "$(sdiag | grep -oP 'REQUEST_JOB_INFO_SINGLE .*count:\K[0-9]+' || echo 0)" "$calls"
}

# bats test_tags=slow
@test "where the site binds no task, every count follows the allocation" {
  cluster_up nodbd threads=2 cgroup.conf:ConstrainCores=no slurm.conf:TaskPlugin=task/cgroup \
    slurm.conf:LaunchParameters=use_interactive_step
  run_job unbound -c4 <<<'nproc; ./show $COUNTS $POOLS; srun -n1 -c2 ./show $POOLS'
  expect 8 '4 4 4 4 4 4' '2 2 2'
  output=$(echo "./show $COUNTS SLURM_JOB_END_TIME >interactive; exit" | alice script -qec 'salloc -Q -c2 -t10' /dev/null)
  assert_matches "$(<interactive)" '^2 2 2 [0-9]{10}$'
}

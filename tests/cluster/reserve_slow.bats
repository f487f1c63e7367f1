#!/usr/bin/env bats
# guest: timeout=2400
# bats file_tags=slow
# Reserving: every other way to submit, and every other kind of request.

load helpers
load reserve

setup_file() {
  cluster_up nodbd nodes=2 gpus=4 'slurm.conf:PartitionName=short Nodes=ALL DefaultTime=5' slurm.conf:ScronParameters=enable
  install_step_programs
}

@test "sizes are binary in every spelling, and nonsense is refused" {
  local size
  for size in 2G 2gb 2GiB '2 G' 2048; do assert_reserves '2312M 1' --eval-mem-per-job="$size" --wrap true; done
  assert_reserves '1800M 1' --eval-mem-per-job=1.5G --wrap true
  for size in 0 -1G '' 99999999999999999999G 2X; do
    assert_refused --eval-mem-per-job sbatch --eval-mem-per-job="$size" --wrap true
  done
  assert_refused --eval-jobs salloc --eval-jobs=0 true
  assert_refused 'not a role' srun --eval-role=test true
  assert_refused 'give it to srun' sbatch --eval-role=build --wrap true
}

@test "flags beat the file, and the file's faults are named" {
  printf '%s\n' 'base: &base {cores_per_job: 2, memory_per_job: 1G}' 'evaluator: {<<: *base, build_jobs: 3}' >good.yaml
  assert_reserves '3352M 6' --eval-config=good.yaml --wrap true
  assert_reserves '1816M 6' --eval-mem-per-job=512M --eval-config=good.yaml --wrap true
  echo 'evaluator: {memory_per_job: 512}' >bare.yaml
  assert_refused 'no unit' sbatch --eval-config=bare.yaml --wrap true
  echo 'evaluator: {jbos: 2}' >typo.yaml
  assert_refused jbos sbatch --eval-config=typo.yaml --wrap true
  assert_refused missing.yaml sbatch --eval-config=missing.yaml --wrap true
}

@test "every form of the user's memory and CPUs is kept or refused" {
  local pool=(--eval-jobs=2 --eval-mem-per-job=1G --wrap true)
  assert_reserves '3G 2' "${pool[@]}" --mem=3G
  SBATCH_MEM_PER_NODE=3G assert_reserves '3G 2' "${pool[@]}"
  assert_reserves '2320M 6' -n3 -c2 "${pool[@]}"
  assert_refused '--mem-per-cpu=1G x 2 CPUs' sbatch --mem-per-cpu=1G "${pool[@]}"
  assert_refused '--mem-per-gpu=1G x 2 GPUs' sbatch --gres=gpu:2 --mem-per-gpu=1G "${pool[@]}"
  assert_refused '--cpus-per-gpu=1 x 1 GPUs' sbatch --gpus=1 --cpus-per-gpu=1 "${pool[@]}"
  assert_refused '2 tasks a node' sbatch --ntasks-per-node=2 --eval-cores-per-job=2 "${pool[@]}"
  assert_refused '2320M' salloc --mem=1G --eval-jobs=2 --eval-mem-per-job=1G true
}

@test "steps fit in a job sized by CPU, by GPU or by the whole node" {
  local name script='srun meet both 2 & srun meet both 2; wait; srun show step' pool=(--eval-jobs=2 --eval-mem-per-job=100M)
  submit cpu "${pool[@]}" -n1 -c4 --mem-per-cpu=200M <<<"$script"
  submit gpu "${pool[@]}" --gpus=2 --cpus-per-gpu=2 --mem-per-gpu=300M <<<"$script"
  submit task "${pool[@]}" -n1 -c4 --gpus-per-task=2 <<<"$script"
  submit node "${pool[@]}" -c4 --mem=0 --exclusive <<<"$script"
  for name in cpu gpu task node; do
    wait_job $name
    output=$(job_output $name)
    assert_lines 2 '^both met'
    assert_contains "$output" 'step: role=shared mem=100 cores=2 limit=100 cpus=2 tasks=1'
  done
}

@test "steps beyond the pool wait" {
  run_job queue --eval-jobs=2 --eval-mem-per-job=100M <<'EOF'
for _ in 1 2; do srun bash -c 'meet first 2; until [[ -e queue.go ]]; do sleep 1; done' & done
until [[ $(grep -c met queue.out) == 2 ]]; do sleep 1; done
srun --immediate=2 true || echo 'no room'
srun bash -c '[[ -e queue.go ]] && echo waited' &
sleep 3
touch queue.go
wait
EOF
  assert_contains "$output" 'no room'
  assert_contains "$output" waited
}

@test "with no memory value, the job's own is shared out and the user is told" {
  run --separate-stderr submit given --eval-jobs=2 --mem=472M <<<'srun show step'
  # shellcheck disable=SC2154  # run sets it
  assert_contains "$stderr" 'each evaluator job gets 100M'
  run_job default --eval-jobs=2 <<<'srun show step'
  assert_contains "$output" 'seval: each evaluator job gets 120M'
  assert_contains "$output" 'mem=120 cores=1 limit=120'
  assert_contains "$(job_output given)" 'mem=100 cores=1 limit=100'
  run_job nothing --eval-jobs=1 <<<'echo ran'
  assert_contains "$output" 'leaves nothing'
  assert_lines 0 '^ran'
}

@test "a job with no resource option keeps Slurm's request and steps" {
  run_job ordinary -n2 --mem=300M --eval-oom=continue <<<'srun show step'
  assert_lines 2 '^step: role= mem=0 cores= limit=300 .* tasks=2'
  assert_equal "$(job_field ordinary MinMemoryNode)" 300M
}

@test "an srun in a plain job can have options of its own" {
  run_job own -c2 --mem=500M <<'EOF'
srun --eval-mem-per-job=100M --eval-cores-per-job=1 show sized
srun --eval-role=build show named
EOF
  assert_lines 1 '^sized: role=shared mem=100 cores=1 limit=100 cpus=1 tasks=1'
  assert_lines 1 '^named: role=build mem=0 cores= limit=500'
}

@test "a task layout stays, and gets only the memory limit" {
  run_job layout -N2 --ntasks-per-node=2 --eval-mem-per-job=100M <<<'srun show step'
  assert_lines 4 '^step: .* limit=100 .* tasks=4'
}

@test "tasks, nodes, hosts and sizes typed on the srun win" {
  run_job typed -N2 --eval-mem-per-job=100M --eval-cores-per-job=2 <<'EOF'
srun -N1 -n2 show tasks
srun -N2 show nodes
srun -w node2 bash -c 'show "$SLURMD_NODENAME"'
srun -w node[1-2] show hosts
srun -m arbitrary -w node1,node1,node2 show placed
srun --whole show whole
srun --mem=364M show all
srun --mem-per-cpu=60M show per-cpu
srun --eval-mem-per-job=70M show option
srun srun -N1 --overlap show nested
EOF
  assert_lines 2 '^tasks: .* limit=100 cpus=1 tasks=2'
  assert_lines 2 '^nodes: .* limit=100 cpus=2 tasks=2'
  assert_lines 1 '^node2: .* limit=100 cpus=2 tasks=1'
  assert_lines 2 '^hosts: .* limit=100 cpus=2 tasks=2'
  assert_lines 1 '^all: .* limit=364'
  assert_lines 1 '^per-cpu: .* limit=120'
  assert_lines 1 '^option: .* limit=70'
  assert_lines 1 '^nested: .* limit=100 cpus=2 tasks=1'
  assert_lines 3 '^placed: .* limit=100'
  assert_lines 1 '^whole: .* limit=100'
  assert_lines 0 '^srun:'
}

@test "an uneven split of GPUs is refused unless the srun names its own" {
  run_job uneven --gpus=3 --eval-jobs=2 --eval-mem-per-job=100M <<'EOF'
srun echo ran
srun --gres=gpu:1 meet gres 1
srun --gpus=2 meet gpus 1
srun --gres=none meet none 1
EOF
  assert_contains "$output" '3 GPUs do not divide among 2'
  assert_lines 0 '^ran'
  assert_lines 1 '^gres met .* GPUs [0-9]\.'
  assert_lines 1 '^gpus met .* GPUs [0-9],[0-9]\.'
  assert_lines 1 '^none met .* GPUs \.'
}

@test "salloc reserves, and its sruns are evaluator jobs" {
  # shellcheck disable=SC2016  # the inner shell expands it
  run alice salloc --eval-jobs=2 --eval-mem-per-job=100M --eval-verify-mem-per-job=80M bash -c \
    'squeue -h -j "$SLURM_JOB_ID" -o "job: %m %C"; srun meet both 2 & srun meet both 2; srun --eval-role=verify show step; wait'
  assert_contains "$output" 'job: 472M 2'
  assert_lines 2 '^both met'
  assert_contains "$output" 'step: role=verify mem=80 cores=1 limit=80 cpus=1 tasks=1'
  run alice salloc --eval-jobs=2 srun show step
  assert_contains "$output" 'mem=120 cores=1 limit=120'
}

@test "a lone srun takes its role, its layout and its own memory" {
  run alice srun --export=NONE --eval-role=build --eval-build-mem-per-job=90M --eval-mem-per-job=1G /usr/local/bin/show lone
  assert_contains "$output" 'lone: role=build mem=90 cores=1 limit=90 cpus=1 tasks=1'
  run alice srun -N2 --mem=300M --eval-mem-per-job=100M show lone
  assert_lines 2 'limit=100 cpus=1 tasks=2'
  run alice srun -N1-2 --eval-mem-per-job=100M --eval-cores-per-job=2 show lone
  assert_contains "$output" 'limit=100 cpus=2'
  run alice srun --exclusive --eval-mem-per-job=100M show lone
  assert_lines 1 'limit=100 .* tasks=1'
}

@test "the plan holds for array tasks, after a requeue, and with any --export" {
  echo 'PATH=/usr/bin:/usr/local/bin' >variables
  local step name
  step="$(command -v srun) /usr/local/bin/show step"
  submit array --array=1-2 --eval-mem-per-job=100M <<<"$step"
  submit listed --export=HOME --eval-mem-per-job=100M <<<"$step"
  submit filed --export-file=variables --eval-mem-per-job=100M <<<"$step"
  submit again --requeue --eval-mem-per-job=100M <<<"$step; [[ \$SLURM_RESTART_COUNT ]] || sleep 300"
  wait_output again step:
  scontrol requeue "$(job_id again)"
  wait_until job_is again PENDING
  scontrol update "JobId=$(job_id again)" StartTime=now
  for name in array:2 listed:1 filed:1 again:2; do
    wait_job "${name%:*}"
    output=$(job_output "${name%:*}")
    assert_lines "${name#*:}" 'mem=100 cores=1 limit=100'
  done
}

@test "an sbatch inside a job starts from a clean plan" {
  run_job outer --eval-jobs=2 --eval-build-mem-per-job=100M --eval-teardown=1 -t 10 <<'EOF'
srun --eval-role=build sbatch --parsable -o plain.out --mem=300M --wrap 'srun show step' >plain.id
sbatch --parsable -o sized.out --eval-mem-per-job=70M --wrap 'srun --eval-role=build show step' >sized.id
EOF
  wait_job plain sized
  assert_equal "$(job_output plain)" 'step: role= mem=0 cores= limit=300 cpus=1 tasks=1'
  assert_contains "$(job_output sized)" 'step: role=build mem=70 cores=1 limit=70 cpus=1 tasks=1'
  assert_equal "$(job_field sized MinMemoryNode)" 334M
}

@test "heterogeneous jobs refuse resource options, and run without them" {
  assert_refused heterogeneous sbatch -n1 : --eval-jobs=2 --wrap true
  assert_refused heterogeneous salloc --eval-mem-per-job=1G : -n1 true
  assert_refused heterogeneous srun --eval-mem-per-job=1G true : true
  run_job parts -n1 : -n1 <<'EOF'
srun --het-group=1 --eval-mem-per-job=100M echo sized
srun --het-group=0,1 echo plain
EOF
  assert_contains "$output" heterogeneous
  assert_lines 0 '^sized'
  assert_lines 2 '^plain'
}

@test "a reserve is checked against the partition's default time limit" {
  assert_refused 'no time for work' sbatch -p short --eval-teardown=5 --wrap true
  assert_reserves '256M 1' -p short --eval-teardown=4:59 --wrap true
  assert_refused 'needs --eval-teardown' sbatch --eval-teardown-signal=USR1 --wrap true
}

@test "a request that bypasses sbatch works with enough --mem, and otherwise says so" {
  # Such a request carries Slurm's option variables and no plan, as through slurmrestd.
  local raw=--export=ALL,_SLURM_SPANK_OPTION_eval_eval_mem_per_job
  submit enough --mem=364M "$raw=100M" <<<'srun show step'
  submit little --mem=300M "$raw=100M" <<<'echo ran'
  submit nonsense --mem=300M "$raw=lots" <<<'echo ran'
  wait_job enough little nonsense
  assert_contains "$(job_output enough)" 'step: role=shared mem=100 cores=1 limit=100 cpus=1 tasks=1'
  assert_contains "$(job_output little)" 'ask for --mem=364M'
  assert_contains "$(job_output nonsense)" "'lots' is not a size"
  assert_equal "$(job_state little) $(job_state nonsense)" 'FAILED FAILED'
}

@test "where Slurm hides its options, enough --mem works, and anything else says so" {
  mkdir -p hidden
  copy_hiding_options sbatch hidden
  copy_hiding_options srun hidden
  PATH=$PWD/hidden:$PATH run_job enough --mem=364M --eval-mem-per-job=100M <<<'srun show step'
  assert_contains "$output" 'mem=100 cores=1 limit=100'
  PATH=$PWD/hidden:$PATH run_job little --eval-mem-per-job=100M <<<'echo ran'
  assert_contains "$output" 'ask for --mem=364M'
  assert_lines 0 '^ran'
}

@test "scrontab refuses options that it would lose" {
  command -v scrontab || skip 'this Slurm was packaged without scrontab'
  printf '%s\n' '#SCRON --eval-mem-per-job=100M' '@daily true' >table
  assert_refused 'put the option on an srun' scrontab table </dev/null
}

@test "the shell of an interactive step has the whole job, and its sruns a share" {
  cluster_up nodbd slurm.conf:LaunchParameters=use_interactive_step
  run alice script -qec 'salloc --eval-jobs=2 --eval-mem-per-job=100M' /dev/null <<<'show shell; srun show step </dev/null; exit'
  assert_contains "$output" 'shell: role= mem=472 cores=2 limit=472'
  assert_contains "$output" 'step: role=shared mem=100 cores=1 limit=100 cpus=1'
}

@test "where the scheduler does not count memory, steps still get their share" {
  cluster_up nodbd slurm.conf:SelectTypeParameters=CR_Core slurm.conf:DefMemPerCPU=
  run_job uncounted --eval-jobs=2 --eval-mem-per-job=100M <<<'show script; srun meet both 2 & srun meet both 2; srun show step; wait'
  assert_contains "$output" 'script: role= mem=472 cores=2 limit=472'
  assert_lines 2 '^both met'
  assert_contains "$output" 'step: role=shared mem=100 cores=1 limit=100'
}

@test "with two threads a core, as many steps as asked still run side by side" {
  cluster_up nodbd threads=2
  assert_reserves '580M 6' --eval-jobs=3 --eval-mem-per-job=100M --wrap true
  assert_refused 'whole cores of 2 threads' sbatch -c4 --eval-jobs=3 --eval-mem-per-job=100M --wrap true
  submit threads --eval-jobs=3 --eval-mem-per-job=100M <<<'for _ in 1 2 3; do srun meet all 3 & done; wait'
  submit cores --hint=nomultithread --eval-jobs=3 --eval-mem-per-job=100M <threads.sh
  wait_job threads cores
  output=$(job_output threads && job_output cores)
  assert_lines 6 '^all met'
}

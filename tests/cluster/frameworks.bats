#!/usr/bin/env bats
# Real, unpatched frameworks: each fails on stock Slurm, and works with the plugin.
# bats file_tags=frameworks
# guest: frameworks timeout=3000
# shellcheck disable=SC2016,SC2317  # jobs expand the variables; stock_then_plugin calls the functions

load helpers

setup_file() {
  cluster_up nodbd
  cp /etc/slurm/plugstack.conf plugstack.saved
  export PATH=/opt/frameworks/bin:$PATH PATIENCE=900
  export JAX_DETECTS='import jax; jax.distributed.initialize(); print("processes:", jax.process_count())'
  export JAX_IS_TOLD='import jax; jax.distributed.initialize("localhost:7777", 1, 0); print("processes:", jax.process_count())'
}

teardown() {
  cp plugstack.saved /etc/slurm/plugstack.conf
  assert_no_drain
}

# stock_then_plugin FUNCTION STOCK_TEXT PLUGIN_TEXT: the function leaves a job's output in $output.
stock_then_plugin() {
  : >/etc/slurm/plugstack.conf
  "$1" stock
  assert_contains "$output" "$2"
  cp plugstack.saved /etc/slurm/plugstack.conf
  "$1" plugin
  assert_contains "$output" "$3"
}

@test "JAX with no arguments, in a one-task batch step" {
  job() { run_job jax -n1 --mem=2G <<<'python -c "$JAX_DETECTS"'; }
  stock_then_plugin job "KeyError: 'SLURM_STEP_NODELIST'" 'processes: 1'
}

@test "JAX with no arguments in any batch script under single, and then in two tasks" {
  run_job single -n2 --mem=3G --eval-env=single <<<'python -c "$JAX_DETECTS" && srun python -c "$JAX_DETECTS"'
  assert_equal "$(grep ^processes <<<"$output" | paste -sd ' ')" 'processes: 1 processes: 2 processes: 2'
}

@test "JAX in an salloc shell" {
  job() { run alice script -qec 'salloc -Q python -c "$JAX_IS_TOLD"' /dev/null </dev/null; }
  stock_then_plugin job "KeyError: 'SLURM_LOCALID'" 'processes: 1'
}

@test "JAX in a login that has only SLURM_JOB_ID" {
  job() {
    local profile=/repo/slurm-conf-examples/profile.d/seval.sh
    [[ $1 == plugin ]] || profile=/dev/null
    PROFILE=$profile run_job login --mem=2G <<'END'
env -i PATH="$PATH" SLURM_JOB_ID="$SLURM_JOB_ID" bash -c '. "$1"; python -c "$2"' - "$PROFILE" "$JAX_IS_TOLD"
END
  }
  stock_then_plugin job "KeyError: 'SLURM_LOCALID'" 'processes: 1'
}

@test "pytest -n auto starts a worker for each CPU of the job, or as many as fit its memory" {
  echo 'def test_nothing(): pass' >test_nothing.py
  job() { run_job xdist -c3 --mem=2G "${@:2}" <<<'python -m pytest -n auto -p no:cacheprovider test_nothing.py'; }
  stock_then_plugin job '8 workers' '3 workers'
  job plugin --eval-mem-per-worker=1G
  assert_contains "$output" '2 workers'
}

@test "two torch.distributed ranks find each other under srun" {
  export ALL_REDUCE='import torch, torch.distributed as group
group.init_process_group("gloo")
total = torch.tensor([group.get_rank() + 1])
group.all_reduce(total)
print("rank", group.get_rank(), "sum", total.item())
group.destroy_process_group()'
  job() {
    local options=(-n2 --mem=3G)
    [[ $1 == stock ]] || options+=(--eval-env=torch)
    run_job torch "${options[@]}" <<<'srun python -c "$ALL_REDUCE" | sort'
  }
  stock_then_plugin job 'environment variable RANK expected' $'rank 0 sum 3\nrank 1 sum 3'
}

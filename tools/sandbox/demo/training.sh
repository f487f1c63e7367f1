#!/bin/bash
#SBATCH --time=1
# A test script inside a step. Its training finishes, then hangs at shutdown; the results are written after it.
# shellcheck disable=SC2016  # the step's shell expands it
srun bash -c '
  seval phase work -- sh -c "echo training complete; seval phase teardown; sleep infinity"
  echo "{\"loss\": 0.02}" >"$SLURM_JOB_NAME/metrics.json"'

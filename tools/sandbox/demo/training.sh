#!/bin/bash
#SBATCH --time=1
# A test script inside a step. Its training finishes, then hangs at shutdown; the results are written after it.
srun bash <<'EOF'
seval phase work -- sh -c 'echo training complete; seval phase teardown; sleep infinity'
echo '{"loss": 0.02}' >"$SLURM_JOB_NAME/metrics.json"
EOF

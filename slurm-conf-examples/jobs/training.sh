#!/bin/bash
# Trains until it is done or two minutes are left, and writes metrics.json either way.
#SBATCH --job-name=training
#SBATCH --time=30
#SBATCH --cpus-per-task=2
#SBATCH --mem=1G
#SBATCH --eval-teardown=2:00
set -uo pipefail

log=training-$SLURM_JOB_ID.log

# At the deadline seval stops the command's whole process tree, and exits 124. `seq` stands in for the trainer.
seval phase work -- seq -f 'step %g' 100 >"$log"
status=$?

seval phase teardown
printf '{"steps": %d, "status": %d}\n' "$(grep -c ^step "$log")" "$status" >metrics.json || exit
exit "$status"

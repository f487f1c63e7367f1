#!/bin/bash
# Builds two targets, then verifies each on three inputs. A command that outgrows its memory dies alone.
# Submit it from this folder: sbatch evaluator.sh
#SBATCH --job-name=evaluator
#SBATCH --time=10
#SBATCH --eval-config=evaluator.yaml
set -euo pipefail

results=results-$SLURM_JOB_ID
mkdir -p "$results"

# Long commands are steps, which sacct lists. `seq` stands in for the build.
seval phase build
builds=()
for target in 1000 2000; do
  srun --eval-role=build --job-name="build-$target" --output="$results/$target" seq "$target" &
  builds+=($!)
done
for build in "${builds[@]}"; do wait "$build"; done

# Short ones skip srun. Each waits for its turn in the pool; xargs fails if any of them does.
seval phase verify
printf '%s\n' 7 42 999 |
  xargs -P 4 -I INPUT seval exec --role verify --name verify-INPUT -- grep -cx INPUT "$results/1000" "$results/2000"

#!/bin/bash
#SBATCH --eval-mem-per-job=200M --eval-jobs=2
# Two builds side by side, each a step. One outgrows its 200M.
srun -J small hog 100 5 &
small=$!
srun -J greedy hog 500 &
greedy=$!
wait $small && echo "the small build finished"
wait $greedy

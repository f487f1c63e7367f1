#!/bin/bash
#SBATCH --eval-verify-mem-per-job=100M --eval-verify-jobs=2
# A supervisor that forks short commands. Each gets its own limit and waits its turn, with no srun.
printf '%s\n' 20 40 30 300 25 60 | xargs -P 6 -I MIB seval exec --role verify --name verify-MIB -- hog MIB
echo "the supervisor went on"

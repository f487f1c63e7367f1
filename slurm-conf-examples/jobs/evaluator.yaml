# Read by `sbatch --eval-config`. Other blocks in this file would be left to the evaluator itself.
evaluator:
  cores_per_job: 1
  build_jobs: 2
  build_memory_per_job: 512M
  verify_jobs: 4
  verify_memory_per_job: 128M

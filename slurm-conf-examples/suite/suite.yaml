# seval submit suite.yaml --wait --junit report.xml
- name: sort_small
  run:
    script: seq 1000 | sort -rn | grep -c .
    timeout: 120
  slurm:
    mem: 200M

- name: sort_large
  driver_setup: setup.sh
  run:
    script: sort -n -o "sorted-$SLURM_JOB_ID" "numbers-$SLURM_JOB_ID"
    timeout: 600
    teardown: wc -l "sorted-$SLURM_JOB_ID"; rm -f {numbers,sorted}-"$SLURM_JOB_ID"
  slurm:
    cpus-per-task: 2
    mem: 500M

- name: verify_inputs
  run:
    script: seq 4 | xargs -P 2 -I N seval exec --name input-N -- test N -gt 0
  evaluator:
    jobs: 2
    memory_per_job: 100M

#!/bin/bash
# Makes the input of the test sort_large.
shuf -i 1-20000 -o "numbers-$SLURM_JOB_ID"

# shellcheck shell=sh
# For /etc/profile.d on compute nodes. pam_slurm_adopt puts an SSH login into the user's job and sets SLURM_JOB_ID
# alone; no SPANK plugin runs there. Shells that Slurm started have SLURM_JOBID too, and are left as they are.
if [ -n "${SLURM_JOB_ID-}" ] && [ -z "${SLURM_JOBID-}" ] && command -v seval >/dev/null; then
  eval "$(seval env --export)"
fi

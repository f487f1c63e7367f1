#!/usr/bin/env bats
# guest: package
# An administrator's path, in order, on a node with no build tools: install the deb, enable it, upgrade it, remove it.

load helpers
load helpers_sites

setup_file() { cluster_up nodbd stock; }

setup() { [[ $SLURM == /usr ]] || skip "the deb is for Debian's own Slurm"; }

# The commands of the README's "Install" section that need root.
readme_commands() {
  awk '/^## / { section = $0 } /^```/ { code = !code } section == "## Install" && code && /sudo /' /repo/README.md
}

@test "the package names its Slurm release and does not enable itself" {
  local release
  release=$(slurm_release)
  run ! command -v c++ cmake
  assert_contains "$(dpkg-deb -f /packages/*.deb Version)" "slurm${release:0:2}.${release:2}"
  dpkg -i /packages/*.deb
  [[ ! -e /etc/slurm/plugstack.conf ]]
  refute_contains "$(sbatch --help)" --eval-
}

@test "the README's commands enable it, and the main job runs" {
  readme_commands >install.sh
  [[ -s install.sh ]]
  env -C /packages bash -ex "$PWD/install.sh"
  assert_main_job
}

@test "man pages, completion and sound examples come with it" {
  man -w 1 seval
  man -w 8 spank_eval
  # shellcheck disable=SC2016  # the inner shell expands them
  run bash -c '. /usr/share/bash-completion/completions/seval
    complete_line() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _seval seval; echo "${COMPREPLY[*]}"; }
    complete_line seval time; complete_line seval why --js; complete_line seval exec --role v'
  assert_equal "${lines[*]}" 'time-left --json verify'
  seval lint /usr/share/doc/slurm-spank-eval/slurm-conf-examples/{slurm,cgroup,plugstack}.conf
}

# bats test_tags=slow
@test "a job runs on through an upgrade of the package" {
  submit upgraded --eval-mem-per-job=100M <<'EOF'
srun bash -c 'echo ready; until [[ -e upgraded.go ]]; do sleep 1; done; seval phase later'
seval exec -- echo command ran
srun hog 300
EOF
  wait_output upgraded ready
  dpkg -i /packages/*.deb
  touch upgraded.go
  wait_job upgraded
  assert_contains "$(job_output upgraded)" 'command ran'
  assert_equal "$(why upgraded '.cause + " " + .phase')" 'oom later'
}

# bats test_tags=slow
@test "once it is disabled and removed, jobs run as before" {
  sed -i /spank_eval/d /etc/slurm/plugstack.conf
  dpkg --purge slurm-spank-eval
  run_job stock <<<'srun echo ran'
  assert_equal "$output" ran
}

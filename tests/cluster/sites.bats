#!/usr/bin/env bats
# Sites differ: each gets the same limits and verdicts, or a clear refusal. cgroup v1 is in sites_cgroup_v1.bats.

load helpers
load helpers_sites

has_our_options() { [[ $(sbatch --help) == *--eval-jobs* ]]; }

@test "Slurm does not constrain memory" {
  cluster_up nodbd cgroup.conf:ConstrainRAMSpace=no cgroup.conf:ConstrainSwapSpace=no
  assert_site_works
}

# bats test_tags=slow
@test "AllowedRAMSpace is above 100" {
  cluster_up nodbd cgroup.conf:AllowedRAMSpace=400
  assert_site_works
}

# bats test_tags=slow
@test "OverMemoryKill polls in place of a cgroup limit" {
  cluster_up nodbd cgroup.conf:ConstrainRAMSpace=no cgroup.conf:ConstrainSwapSpace=no \
    slurm.conf:JobAcctGatherParams=OverMemoryKill slurm.conf:JobAcctGatherFrequency=1
  assert_site_works
}

# bats test_tags=slow
@test "PrologFlags=Contain" {
  cluster_up nodbd slurm.conf:PrologFlags=Contain
  assert_site_works
}

# bats test_tags=slow
@test "job_container/tmpfs" {
  cluster_up nodbd slurm.conf:PrologFlags=Contain slurm.conf:JobContainerType=job_container/tmpfs
  assert_site_works
}

# bats test_tags=slow
@test "configless: the line goes into the controller's copy, under a running slurmd" {
  cluster_up nodbd configless
  mv /etc/slurm/plugstack.conf .
  cluster stop slurmctld
  cluster start slurmctld
  cluster stop node1
  rm -r /var/spool/slurmd/node1/conf-cache
  cluster start node1
  export SLURM_CONF=/var/spool/slurmd/node1/conf-cache/slurm.conf
  wait_until test -s $SLURM_CONF
  run ! has_our_options
  mv plugstack.conf /etc/slurm
  scontrol reconfigure
  wait_until has_our_options
  wait_until srun true
  alice seval doctor --probe
  assert_site_works
}

# bats test_tags=slow
@test "the plugin is optional" {
  cluster_up nodbd optional
  assert_site_works
}

# bats test_tags=slow
@test "two hardware threads a core" {
  cluster_up nodbd threads=2
  assert_site_works
}

# bats test_tags=slow
@test "an old libstdc++ comes first in the user's LD_LIBRARY_PATH" {
  cluster_up nodbd cgroup.conf:ConstrainRAMSpace=no cgroup.conf:ConstrainSwapSpace=no
  # Another library under that name lacks every symbol that an old one could lack.
  install -D /usr/lib/*/libz.so.1 old/libstdc++.so.6
  LD_LIBRARY_PATH=$PWD/old assert_main_job
}

# bats test_tags=slow
@test "contain_spank runs the hooks in the job's namespace" {
  (($(slurm_release) >= 2405)) || skip "contain_spank needs Slurm 24.05"
  cluster_up nodbd slurm.conf:PrologFlags=Contain slurm.conf:JobContainerType=job_container/tmpfs \
    slurm.conf:SlurmdParameters=config_overrides,contain_spank
  assert_site_works
}

# bats test_tags=slow
@test "two nodes" {
  cluster_up nodbd nodes=2
  assert_main_job -N2
}

# bats test_tags=slow
@test "the node has swap, and Slurm lets jobs use it" {
  cluster_up nodbd cgroup.conf:ConstrainSwapSpace=no
  fallocate -l 1G /swap
  chmod 600 /swap
  mkswap -q /swap
  swapon /swap
  alice srun --mem=100M hog 300 # with no option of ours, it swaps and lives
  assert_site_works
  swapoff /swap
}

# bats test_tags=slow
@test "with no cgroup plugin a limit is refused, even if the plugin is optional, and other jobs run" {
  cluster_up nodbd optional slurm.conf:ProctrackType=proctrack/linuxproc slurm.conf:TaskPlugin=task/affinity \
    slurm.conf:JobAcctGatherType=jobacct_gather/linux
  run ! alice srun --eval-mem-per-job=100M echo ran unlimited
  assert_matches "$output" 'seval: .*cgroup'
  refute_contains "$output" 'ran unlimited'
  run ! alice sbatch --wait -o refused.out --eval-mem-per-job=100M --wrap 'echo ran unlimited'
  assert_matches "$output$(cat refused.out)" 'seval: .*cgroup'
  run ! grep 'ran unlimited' refused.out
  run_job plain <<<'srun echo ran'
  assert_equal "$output" ran
}

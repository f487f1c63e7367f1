# shellcheck shell=bash
# `seval lint` on the host, on a large site and on many scripts, each beside an input ten times as large.
set -euo pipefail
. "$(dirname "$0")/figures.bash"

cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT

# write_site FOLDER NODES: a line for each node, of 100 sizes, and a partition for each hundred.
write_site() {
  mkdir "$1"
  printf '%s\n' ConstrainRAMSpace=yes ConstrainSwapSpace=yes >"$1/cgroup.conf"
  awk -v nodes="$2" 'BEGIN {
    print "ClusterName=bench\nSlurmctldHost=head\nSelectType=select/cons_tres\nTaskPlugin=task/cgroup"
    for (n = 0; n < nodes; n++) {
      print "NodeName=n" n " Sockets=2 CoresPerSocket=32 RealMemory=" 256000 + n % 100 " MemSpecLimit=4000 Gres=gpu:4"
      if (n % 100 == 99) print "PartitionName=p" int(n / 100) " Nodes=n[" n - 99 "-" n "] MaxTime=1-0"
    }
    print "PartitionName=all Nodes=ALL Default=YES"
  }' >"$1/slurm.conf"
}

# write_scripts FOLDER COUNT: 40 lines each, with one fault.
write_scripts() {
  mkdir "$1"
  awk -v folder="$1" -v count="$2" 'BEGIN {
    for (n = 0; n < count; n++) {
      file = folder "/" n ".sh"
      print "#!/bin/bash\n#SBATCH -J job" n " -t 2:00:00\n#SBATCH --eval-jobs=8 --eval-mem-per-job=4G\nset -e" >file
      for (line = 0; line < 34; line++) print "srun --eval-role=build make -C \"$dir/" line "\" >log 2>&1 &" >file
      print "#SBATCH --gres=gpu:1\nwait" >file
      close(file)
    }
  }'
}

# Exit code 1 only says that there are findings.
lint() { seval lint "$@" || (($? == 1)); }

# measure TITLE INPUT LARGER_INPUT [OPTION...]
measure() {
  for _ in 1 2 3 4 5; do
    echo "$(microseconds lint "${@:4}" "$3") $(microseconds lint "${@:4}" "$2")"
  done >rounds
  awk '{ print $2, 1000000 }' rounds | figure "seval lint, $1" s '<=' 1
  figure '  ten times the input, time' x '<=' 15 <rounds
}

write_site site 10000
write_site larger-site 100000
write_scripts scripts 1000
write_scripts more-scripts 10000
[[ $(lint --site site scripts | tail -n1) == '1000 errors' ]] || { echo "seval lint missed the faults" && exit 1; }
measure 'a slurm.conf of 10,000 node lines' site larger-site
measure '1,000 scripts' scripts more-scripts
measure '1,000 scripts against that site' scripts more-scripts --site site

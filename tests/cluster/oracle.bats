#!/usr/bin/env bats
# Slurm is the oracle for `seval lint`: both read the same input, and must agree on what is accepted and what it means.

load helpers

setup_file() { cluster_up nodbd stock cpus=64 memory=4000000 gpus=2 slurm.conf:EnforcePartLimits=ALL; }

setup() {
  RANDOM=${SEED:-1}
  mkdir -m 777 "$BATS_TEST_NUMBER"
  cd "$BATS_TEST_NUMBER" || return
  release=$(sinfo -V | cut -d' ' -f2)
}

teardown() { scancel -u alice; }

# pick CHOICE... sets $picked. A subshell would reseed RANDOM.
pick() { picked=${*:RANDOM % $# + 1:1}; }

# sample FILE COUNT sets $sampled to that many of its lines, or to all of them under --all.
sample() {
  local all
  mapfile -t all <"$BATS_TEST_DIRNAME/oracle/$1"
  sampled=("${all[@]}")
  [[ -z ${SEVAL_SLOW:-} ]] || return 0
  sampled=()
  while ((${#sampled[@]} < $2)); do pick "${all[@]}" && sampled+=("$picked"); done
}

# lint JQ_FILTER ARGUMENT... runs the filter on each finding.
lint() { seval lint --slurm-version "$release" --format json "${@:2}" | jq -r ".findings[] | $1"; }

# refused_by_sbatch OPTION submits every script here, and prints the names of those that sbatch refuses.
refused_by_sbatch() {
  # shellcheck disable=SC2016  # the inner shell expands it
  alice bash -c 'for file in *.sh; do sbatch "$0" "$file" &>"$file.log" || echo "$file"; done' "$1"
}

refused_by_lint() {
  lint 'select(.severity == "error" and (.rule | test("ignored|late|memory|missing") | not)) | .file' "$@" | sort -u
}

# assert_same SLURMS OURS: lines that start with a file's name. Shows each file on which they differ.
assert_same() {
  local file rest different
  different=$(comm -3 <(sort <<<"$1") <(sort <<<"$2") | sed 's/^\t\(\S*\)/\1 lint/; t; s/^\S*/& Slurm/')
  [[ -n $different ]] || return 0
  while read -r file rest; do
    echo "$file: only $rest: $(tail -n "${SHOWN:-20}" "$file" | grep -v -e '^#!' -e '^true$' | paste -sd'|') => $(head -n1 "$file.log")"
  done <<<"$different"
  return 1
}

random_size() {
  local number
  pick 2 "$((RANDOM % 900 + 2))" "0$((RANDOM % 90 + 2))" +3 2049 1.5 -2 && number=$picked
  pick '' K kb M mB G g GB '' M G GiB ' G' B && picked=$number$picked
}

random_time() {
  local d=$((RANDOM % 400 + 1)) h=$((RANDOM % 30)) m=$((RANDOM % 99 + 2)) s=$((RANDOM % 99))
  pick "$m" "$m:$s" "$h:$m:$s" "$d-$h" "$d-$h:$m" "$d-0$h:$m:$s" "0-$h:$m" "$d-" "$m:$s" "$h:$m:$s" unlimited \
    "$h:$m:$s:0" "${m}m" "$m:" "$h:$m-$d"
}

# random_directive LONG SHORT VALUE prints one of the ways to write an option, some of which sbatch passes over.
random_directive() {
  local words
  pick "--$1=$3" "--$1 $3" "--$1='$3'" "\"--$1=$3\"" "$2$3" "$2 \"$3\"" && words=${picked/#--mem= /--mem }
  pick "#SBATCH $words" "#SBATCH $words # note" "#SBATCH	$words#note" "#SBATCH$words" "#SBATCH -J 'a # b' $words " \
    $'\n# note\n'"#SBATCH $words" "#SLURM $words" "##SBATCH $words" " #SBATCH $words" $': ends them\n'"#SBATCH $words"
  echo "$picked"
}

# What lint takes each script to ask for: it says so when the job does not fit a site that is too small.
meanings_by_lint() {
  local name site pattern
  while IFS='|' read -r name site pattern; do
    printf '%b\n' "PartitionName=DEFAULT Nodes=ALL\nNodeName=DEFAULT CPUs=99 RealMemory=9999999\n$site" >small.conf
    lint "\"\(.file) $name=\(.message | capture(\"$pattern\").value)\"" --site small.conf "$@"
  done <<'END'
memory|NodeName=n RealMemory=1\nPartitionName=p|needs (?<value>[0-9]+)M
cpus|NodeName=n CPUs=1\nPartitionName=p|needs (?<value>[0-9]+) CPUs
time|NodeName=n\nPartitionName=p MaxTime=1|time limit of (?<value>[^ ]+)
END
}

meanings_by_slurm() {
  scontrol -o show job | jq -Rr --arg here "$PWD/" '
    [scan("(\\S+?)=(\\S*)") | {(.[0]): .[1]}] | add | select(.Command | startswith($here)) |
    (.Command | ltrimstr($here)) as $file |
    ((.MinMemoryNode // empty) | capture("(?<n>[0-9.]+)(?<unit>.?)") |
      (.n | tonumber) * ({G: 1024, T: 1048576}[.unit] // 1) | select(. > 1) | "\($file) memory=\(.)"),
    (.["CPUs/Task"] | select(. != "1") | "\($file) cpus=\(.)"),
    (.TimeLimit | select(. != "00:01:00") | "\($file) time=\(.)")'
}

@test "sbatch and lint agree on generated sizes, times and layouts of directives" {
  local number refused accepted=() meanings
  scontrol update PartitionName=main DefaultTime=1 MaxTime=UNLIMITED
  for ((number = 0; number < ${SEVAL_SLOW:+200 + }30; number++)); do
    {
      echo '#!/bin/sh'
      random_size && random_directive mem --mem= "$picked"
      random_time && random_directive time -t "$picked"
      random_directive cpus-per-task -c $((RANDOM % 20))
      echo true
    } >"$number.sh"
  done
  refused=$(refused_by_sbatch --hold)
  assert_same "$refused" "$(refused_by_lint --site /etc/slurm -- *.sh)"
  mapfile -t accepted < <(printf '%s\n' *.sh | grep -vxF "$refused")
  meanings=$(meanings_by_slurm)
  assert_matches "$meanings" 'memory=.*time=.*cpus='
  assert_same "$meanings" "$(meanings_by_lint -- "${accepted[@]}")"
}

@test "sbatch and lint refuse the same options" {
  local number refused
  sample directives.txt 40
  for number in "${!sampled[@]}"; do printf '#!/bin/sh\n#SBATCH %s\ntrue\n' "${sampled[number]}" >"$number.sh"; done
  printf '#!/bin/sh\r\ntrue\r\n' >dos.sh
  printf '\n#!/bin/sh\ntrue\n' >late-shebang.sh
  printf '\xef\xbb\xbf#!/bin/sh\ntrue\n' >bom.sh
  printf '#!/bin/sh\n\0' >nul.sh
  printf '#!/bin/sh\n#SBATCH --mem=9\n#SBATCH HetJob\n#SBATCH --mem-per-cpu=9\ntrue' >memory-carries-over.sh
  printf '#!/bin/sh\n#SBATCH --mem-per-cpu=9\n#SBATCH packjob\n#SBATCH --mem=9\ntrue' >components.sh
  refused=$(refused_by_sbatch --begin=now+1day)
  assert_contains "$refused" dos.sh
  assert_same "$refused" "$(refused_by_lint --site /etc/slurm -- *.sh)"
}

@test "Slurm and lint refuse the same lines of slurm.conf" {
  local number refused
  sample settings.txt 25
  sampled+=(NoSuchKey=1)
  for number in "${!sampled[@]}"; do
    printf '%s\n' ClusterName=c SlurmctldHost=localhost SelectType=select/cons_tres TaskPlugin=task/cgroup \
      "${sampled[number]}" >"$number.conf"
  done
  # This command reads the file and asks no daemon.
  refused=$(for file in *.conf; do
    SLURM_CONF=$PWD/$file scontrol show hostnames a &>"$file.log" || echo "$file"
  done)
  assert_contains "$refused" "$number.conf"
  SHOWN=1 assert_same "$refused" "$(refused_by_lint -- *.conf)"
}

@test "the example files lint clean, and the command line does what its help says" {
  run -0 seval lint --strict --slurm-version "$release" /repo/slurm-conf-examples
  printf '#!/bin/sh\n#SBATCH --signal=USR1\n./work\n' >warned.sh
  run -0 seval lint warned.sh
  assert_contains "$output" 'warned.sh:2:9: warning: '
  run -1 seval lint --strict warned.sh
  run -0 seval lint --strict --ignore signal-never-arrives warned.sh
  run -1 seval lint warned.sh absent.sh
  run -2 seval lint --ignore signal-never-arrive warned.sh
  assert_contains "$output" "did you mean 'signal-never-arrives'"
  run -2 seval lint --slurm-version 21.08 warned.sh
  run -0 seval lint --explain late-directive
  assert_contains "$output" 'late-directive (error)'
}

@test "seval plan shows what is reserved, and where each value came from" {
  printf 'evaluator: {jobs: 4, build_memory_per_job: 2G, memory_per_job: 1G}\n' >pool.yaml
  run -0 seval plan --eval-mem-per-job=32G
  assert_contains "$output" --mem=33032M
  run -0 seval plan --json --eval-verify-jobs=2 pool.yaml
  assert_equal "$(jq -c '[.reserve.memory_bytes / 1048576, .roles.build.memory_bytes.from, .roles.verify.jobs]' <<<"$output")" \
    '[8480,"evaluator.build_memory_per_job",{"value":2,"from":"--eval-verify-jobs"}]'
  run -1 seval plan --mem=8G pool.yaml
  assert_contains "$output" '4 x 2G + 288M headroom = 8480M'
}

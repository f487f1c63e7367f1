# shellcheck shell=bash
# Helpers for the tests of options and reserving.

install_step_programs() {
  # show LABEL: what this task got.
  cat >/usr/local/bin/show <<'EOF'
#!/bin/bash
echo "$1: role=$SEVAL_ROLE mem=$((SEVAL_MEM_BYTES >> 20)) cores=$SEVAL_CORES limit=$(/usr/local/bin/limit) cpus=$(nproc)" \
  "tasks=$SLURM_STEP_NUM_TASKS"
EOF
  # meet GROUP N: succeeds only if N tasks of the group run at the same time.
  cat >/usr/local/bin/meet <<'EOF'
#!/bin/bash
touch "/work/meet.$SLURM_JOB_ID.$1.$SLURM_STEP_ID"
while ((SECONDS < 200)); do
  arrived=("/work/meet.$SLURM_JOB_ID.$1".*)
  ((${#arrived[@]} < $2)) || exec echo "$1 met on $SLURMD_NODENAME with GPUs $SLURM_STEP_GPUS."
  sleep 0.5
done
exit 1
EOF
  chmod +x /usr/local/bin/{show,meet}
  # Jobs under --export=NONE have no PATH of ours.
  [[ -e /usr/local/bin/limit ]] || ln -s "$(command -v limit)" /usr/local/bin
}

# copy_hiding_options COMMAND FOLDER: a copy in whose ELF symbol table `opt` is local, as in a build that hides it.
copy_hiding_options() {
  perl -0777 -pe '
    my ($table, $count) = unpack "\@40 Q \@60 S";
    my $elf = $_;
    my @sections = map { [unpack "\@4 L \@24 Q Q L", substr $elf, $table + 64 * $_, 64] } 0 .. $count - 1;
    my (undef, $start, $size, $names) = @{(grep { $_->[0] == 11 } @sections)[0]};
    for (my $at = $start; $at < $start + $size; $at += 24) {
      my $name = unpack "Z*", substr $elf, $sections[$names][1] + unpack("L", substr $elf, $at, 4), 8;
      substr($_, $at + 4, 1) = "\x01" if $name eq "opt";
    }' "$(command -v "$1")" >"$2/$1"
  chmod +x "$2/$1"
}

# assert_reserves 'MEMORY CPUS' SBATCH_OPTION... [<SCRIPT]: what the scheduler shows for a held job.
assert_reserves() {
  local id shown
  id=$(alice sbatch --parsable --hold "${@:2}") || return
  shown=$(squeue -h -j "$id" -o '%m %C')
  scancel "$id"
  assert_equal "$shown" "$1"
}

# assert_refused TEXT COMMAND...
assert_refused() {
  local said
  if said=$(alice "${@:2}" 2>&1); then fail "accepted: ${*:2}" "$said" || return; fi
  assert_contains "$said" 'seval: ' && assert_contains "$said" "$1"
}

# assert_lines COUNT REGEX counts in $output.
# shellcheck disable=SC2154  # bats and run_job set it
assert_lines() { [[ $(grep -Ec -- "$2" <<<"$output") == "$1" ]] || fail "want $1 lines of: $2" "in: $output"; }

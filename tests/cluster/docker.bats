#!/usr/bin/env bats
# bats file_tags=docker
# guest: docker
# Containers that a command starts under $SEVAL_CGROUP count against its limit and die with it.

load helpers

setup_file() {
  usermod -aG docker alice
  setsid dockerd --exec-opt native.cgroupdriver=cgroupfs --bridge=none --iptables=false --ip6tables=false \
    --storage-driver=vfs </dev/null &>dockerd.log 3>&- 4>&- &
  cluster_up nodbd
  wait_until docker info &>/dev/null
  tar -C /usr/bin -c busybox | docker import - busybox
  cat >contained <<'EOF'
#!/bin/sh
name=$1
shift
exec docker run --name "$name" --network=none --cgroup-parent="$SEVAL_CGROUP" busybox /busybox "$@"
EOF
  chmod +x contained
}

container_has_stopped() { [[ $(docker inspect -f '{{.State.Running}}' "$1") == false ]]; }
no_command_cgroups() { [[ -z $(find /sys/fs/cgroup -type d -path '*/seval*') ]]; }

@test "a container within the limit runs, and its memory is counted" {
  run_job fits --eval-mem-per-job=300M <<'EOF'
seval exec --result fits.json -- ./contained fits dd if=/dev/zero of=/dev/null bs=150M count=1
EOF
  assert_equal "$(jq -r .cause fits.json)" completed
  (($(jq .peak_bytes fits.json) > 150 << 20))
}

@test "a container past the limit is the command's OOM" {
  run_job greedy --eval-mem-per-job=300M <<'EOF'
seval exec -- ./contained greedy dd if=/dev/zero of=/dev/null bs=600M count=1
echo "status $?"
EOF
  assert_contains "$output" 'status 137'
  assert_contains "$output" seval:
  assert_equal "$(job_state greedy)" COMPLETED
}

@test "a container dies with a cancelled job, and leaves no cgroup" {
  submit cancelled --eval-mem-per-job=300M <<'EOF'
seval exec -- ./contained cancelled sh -c 'trap "" TERM; echo started; /busybox sleep 1000'
EOF
  wait_output cancelled started
  run ! no_command_cgroups
  scancel "$(job_id cancelled)"
  wait_job cancelled
  wait_until container_has_stopped cancelled
  wait_until no_command_cgroups
}

# shellcheck shell=bash
# What every host-side command needs: messages, the cache, locks and host packages.

readonly CACHE=${SEVAL_CACHE:-/var/cache/slurm-spank-eval}

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'tools/dev: %s\n' "$*" >&2
  exit 2
}

# locked NAME COMMAND...: several checkouts may share the cache.
locked() {
  mkdir -p "$CACHE/locks"
  (
    flock 9
    "${@:2}" 9>&-
  ) 9>"$CACHE/locks/$1"
}

# step TITLE COMMAND...: shows that time passes, and the command's output only if it fails.
step() {
  local log pid started=$SECONDS
  log=$(mktemp -p "$SCRATCH")
  say "$1"
  "${@:2}" &>"$log" &
  pid=$!
  while [[ -t 2 ]] && kill -0 "$pid" 2>/dev/null; do
    printf '\r\e[K    %3d s  %.68s' $((SECONDS - started)) "$(tail -n1 "$log")" >&2
    sleep 0.5
  done
  [[ ! -t 2 ]] || printf '\r\e[K' >&2
  wait "$pid" || {
    tail -n 200 "$log" >&2
    die "failed: $1"
  }
  ((SECONDS - started < 10)) || say "$1: took $((SECONDS - started)) s"
}

# end_tree PID: ends a process of ours and its descendants, which ignore Ctrl-C when they run in the background.
end_tree() {
  local child children
  children=$(pgrep -P "$1") || true
  kill "$1" 2>/dev/null || true
  for child in $children; do end_tree "$child"; done
}

clean_up() {
  local job
  for job in $(jobs -p); do end_tree "$job"; done
  rm -rf "$SCRATCH"
}

# has_packages ROOT PACKAGE...
has_packages() {
  local states
  states=$(dpkg-query --admindir="$1/var/lib/dpkg" -Wf '${db:Status-Status}\n' "${@:2}" 2>/dev/null) &&
    ! grep -qvx installed <<<"$states"
}

# apt_install ROOT PACKAGE...
apt_install() {
  chroot "$1" apt-get update
  DEBIAN_FRONTEND=noninteractive chroot "$1" apt-get install -y --no-install-recommends "${@:2}"
}

debian_mirror() {
  # shellcheck disable=SC2016  # apt expands it
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

prepare_host() {
  local packages=(qemu-system-x86 mmdebstrap debian-archive-keyring cpio e2fsprogs xz-utils procps time git)
  command -v apt-get >/dev/null || die "the sandbox needs Debian 12 or 13"
  has_packages / "${packages[@]}" && [[ $(debian_mirror) ]] && return
  step "Installing QEMU and mmdebstrap" locked apt apt_install / "${packages[@]}"
}

# shellcheck shell=bash
# One QEMU guest: no network, and a disk whose changes are thrown away. It gets files and a request on a second disk,
# and answers on its serial console. A SPEC is the words of a file's "# guest:" line (docs/development.md).

readonly ANSWER_END='seval-guest-status:'
readonly KERNEL_OPTIONS='console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off init_on_alloc=0 cryptomgr.notests lpj=4000000'

spec_of() { sed -n 's/^# guest: *//p' "$1"; }

# spec_has SPEC WORD
spec_has() { [[ " $1 " == *" $2 "* ]]; }

# spec_value SPEC KEY DEFAULT
spec_value() {
  if [[ " $1" =~ .*\ $2=([^ ]+) ]]; then echo "${BASH_REMATCH[1]}"; else echo "$3"; fi
}

# with_image FUNCTION SLURM SPEC
with_image() {
  local suite docker=(docker.io)
  suite=$(suite_of "$2")
  [[ $suite == bookworm ]] || docker+=(docker-cli)
  if spec_has "$3" docker; then "$1" "$suite" "${docker[@]}"; else "$1" "$suite"; fi
}

# need_machine SLURM SPEC makes everything that such a guest boots from.
need_machine() {
  local word
  for word in $2; do
    [[ $word =~ ^(cpus=[0-9]+|memory=[0-9]+[MG]|timeout=[0-9]+|cgroup=[12]|threads=2|instructions|stock|package|docker|frameworks)$ ]] ||
      die "unknown guest setting '$word'"
  done
  need_guest_image bookworm
  with_image need_guest_image "$1" "$2"
  if spec_has "$2" frameworks; then need_frameworks_disk; fi
  if spec_has "$2" package; then
    need_deb "$1"
  elif ! spec_has "$2" stock; then
    need_product "$1"
  fi
}

# write_payload FOLDER SLURM SPEC COMMAND: FOLDER/files, if there is one, becomes the guest's /work.
write_payload() {
  local product tar=(tar -rf "$1/payload" --owner=0 --group=0 --mode 'go+rX,go-w')
  product=$OUT/$(product_folder "$2")
  : >"$1/payload"
  mkdir -p "$1/files"
  printf '%s\n' "$4" >"$1/request"
  "${tar[@]}" -C "$1" --transform 's,^files,work,S' request files
  "${tar[@]}" -C "$REPO" --transform 's,^,repo/,S' --ignore-failed-read --warning=no-failed-read \
    tools/sandbox tests slurm-conf-examples docs README.md
  # Debian 13's MariaDB client library crashes slurmdbd; Debian 12's does not.
  "${tar[@]}" -C "$(guest_image bookworm)" --transform 's,^,opt/slurmdbd/,' libmariadb.so.3
  if [[ $2 == /* ]]; then "${tar[@]}" -C / --exclude '*.a' "${2#/}"; fi
  if spec_has "$3" package; then
    "${tar[@]}" -C "$product" --exclude '_CPack*' packages
  elif ! spec_has "$3" stock; then
    "${tar[@]}" -C "$product/stage" usr
  fi
  rm -rf "$1/files"
  truncate -s 2G "$1/payload"
}

# exec_qemu FOLDER SLURM SPEC: the console is on stdin and stdout.
exec_qemu() {
  local image boot cpu=qemu64,+rdrand extra=() cgroup prefix=/usr
  image=$(with_image guest_image "$2" "$3") boot=$image cgroup=$(spec_value "$3" cgroup 2)
  [[ $cgroup == 2 ]] || boot=$(guest_image bookworm) # Debian 13's kernel has no v1 memory controller
  [[ $2 != /* ]] || prefix=$2
  if spec_has "$3" frameworks; then
    cpu=max extra=(-drive "file=$FRAMEWORKS.disk,format=raw,if=virtio,snapshot=on")
  fi
  if spec_has "$3" threads=2; then cpu+=,vendor=GenuineIntel; fi # QEMU gives an emulated AMD no threads
  # The guest's clock then advances one nanosecond for each instruction.
  if spec_has "$3" instructions; then extra+=(-icount "shift=0,sleep=off"); fi
  # One emulator thread: with several, QEMU 7.2 now and then panics the guest while its kernel patches itself.
  exec qemu-system-x86_64 -accel tcg,thread=single -cpu "$cpu" \
    -smp "$(spec_value "$3" cpus 8),threads=$(spec_value "$3" threads 1)" -m "$(spec_value "$3" memory 8G)" \
    -nodefaults -nic none -display none -no-reboot -chardev stdio,id=console,signal=off -serial chardev:console \
    -kernel "$boot/kernel" -initrd "$boot/initrd" \
    -append "$KERNEL_OPTIONS CGROUP=$cgroup SLURM=$prefix" \
    -drive "file=$image/disk,format=raw,if=virtio,snapshot=on" \
    -drive "file=$1/payload,format=raw,if=virtio,readonly=on" "${extra[@]}"
}

# boot FOLDER SLURM SPEC: the guest starts on the request in the payload.
boot() {
  mkfifo "$1"/{in,out}
  echo "$3" >"$1/spec"
  (exec_qemu "$@") <>"$1/in" 1<>"$1/out" 2>"$1/qemu.log" &
  echo $! >"$1/pid"
}

is_up() { [[ -e $1/pid ]] && grep -qsF "$1/payload" "/proc/$(<"$1/pid")/cmdline"; }

halt() {
  if is_up "$1"; then kill "$(<"$1/pid")"; fi
  rm -rf "$1"
}

# read_answer FOLDER SECONDS prints the request's output and returns its status.
read_answer() {
  local line
  while IFS= read -r line; do
    if [[ $line == *"$ANSWER_END"* ]]; then
      printf %s "${line%"$ANSWER_END"*}"
      rm -f "$1/busy"
      return "${line##*:}"
    fi
    printf '%s\n' "$line"
  done < <(timeout --foreground "$2" sed -u "/$ANSWER_END/q" "$1/out")
  echo "the guest stopped, or did not finish in $2 s"
  cat "$1/qemu.log"
  return 1
}

kept_folder() { echo "$OUT/guest-${1##*/}"; }

# in_guest SLURM SPEC COMMAND [FILE...] runs COMMAND as root in /work, which holds the FILEs. It uses the guest of
# `tools/dev up` if that has the same SPEC and is free, and otherwise boots one for this command alone.
in_guest() (
  local kept folder status=0
  kept=$(kept_folder "$1")
  if is_up "$kept" && [[ $(<"$kept/spec") == "$2" ]] && mkdir "$kept/busy.lock" 2>/dev/null; then
    folder=$kept
  else
    folder=$(mktemp -d -p "$SCRATCH")
  fi
  # A guest that is interrupted in the middle of a request cannot take another.
  trap 'if [[ $folder == "$kept" && ! -e $folder/busy ]]; then rmdir "$kept/busy.lock"; else halt "$folder"; fi' EXIT
  mkdir -p "$folder/files"
  touch "$folder/busy"
  (($# < 4)) || cp -r "${@:4}" "$folder/files"
  write_payload "$folder" "$1" "$2" "$3"
  if [[ $folder == "$kept" ]]; then echo >"$folder/in"; else boot "$folder" "$1" "$2"; fi
  read_answer "$folder" "$(spec_value "$2" timeout 1200)" || status=$?
  return $status
)

# keep_guest SLURM SPEC
keep_guest() {
  local folder
  folder=$(kept_folder "$1")
  halt "$folder"
  mkdir -p "$folder"
  write_payload "$folder" "$1" "$2" true
  (boot "$folder" "$1" "$2")
  read_answer "$folder" 300
}

# log_in SLURM SPEC
log_in() {
  local folder rows columns
  folder=$(mktemp -d -p "$SCRATCH")
  read -r rows columns < <(stty size)
  write_payload "$folder" "$1" "$2" "log-in ${TERM:-dumb} $rows $columns"
  (exec_qemu "$folder" "$1" "$2")
}

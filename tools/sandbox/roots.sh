# shellcheck shell=bash
# The cache: one Debian 12 root to build in, and a disk image to boot for each Slurm release.

readonly BUILD_ROOT=$CACHE/build-root FRAMEWORKS=$CACHE/frameworks
readonly BUILD_PACKAGES=(
  g++ make cmake ninja-build ccache pkgconf git dpkg-dev file
  libslurm-dev slurm-wlm-basic-plugins libyaml-cpp-dev libcli11-dev nlohmann-json3-dev libfmt-dev catch2
)
# No compiler: the guest is a production node.
readonly GUEST_PACKAGES=(
  slurmctld slurmd slurm-client slurmdbd slurmrestd libslurm-dev munge mariadb-server
  linux-image-cloud-amd64 kmod busybox-static mount iproute2 procps sudo
  bats jq python3 time make curl strace man-db bash-completion
)

# suite_of SLURM: a Slurm of your own, given as its prefix, runs on Debian 12.
suite_of() {
  if [[ $1 == 24.11 ]]; then echo trixie; else echo bookworm; fi
}

# bootstrap SUITE FOLDER PACKAGE...
bootstrap() {
  rm -rf "$2"
  INITRD=No mmdebstrap --variant=apt --dpkgopt=force-unsafe-io --include="${*:3}" "$1" "$2" "$(debian_mirror)"
}

make_build_root() {
  [[ ! -d $BUILD_ROOT ]] || return 0
  bootstrap bookworm "$BUILD_ROOT.new" "$@"
  mkdir "$BUILD_ROOT.new"/{src,build}
  mv "$BUILD_ROOT.new" "$BUILD_ROOT"
}

# need_build_root [PACKAGE...]
need_build_root() {
  local packages=("${BUILD_PACKAGES[@]}" "$@")
  [[ -d $BUILD_ROOT ]] || step "Making the build root (once)" locked build-root make_build_root "${packages[@]}"
  has_packages "$BUILD_ROOT" "${packages[@]}" ||
    step "Adding packages to the build root (once)" locked build-root apt_install "$BUILD_ROOT" "${packages[@]}"
}

# make_initrd ROOT: loads the disk drivers and unpacks the second disk over the first.
# Debian's own initramfs takes three times as long under emulation.
make_initrd() {
  local root=$1 tree module
  tree=$(mktemp -d -p "$SCRATCH")
  mkdir "$tree"/{dev,root,modules}
  cp "$root/bin/busybox" "$tree"
  chroot "$root" modprobe -S "$(ls "$root/lib/modules")" -a --show-depends virtio_pci virtio_blk crc32c ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >"$tree/order"
  while read -r module; do
    xz -dcf "$root$module" >"$tree/modules/${module##*/}"
  done <"$tree/order"
  cat >"$tree/init" <<'INIT'
#!/busybox sh
/busybox mount -t devtmpfs dev /dev
while read -r module; do /busybox insmod "/modules/${module##*/}" 2>/dev/null; done </order
until [ -b /dev/vdb ]; do /busybox sleep 0.1; done
/busybox mount -t ext4 -o noatime,noinit_itable /dev/vda /root
/busybox chroot /root /usr/bin/tar -xf - </dev/vdb
exec /busybox switch_root /root /repo/tools/sandbox/guest/init
INIT
  chmod +x "$tree/init"
  (cd "$tree" && find . | cpio -o -H newc --quiet)
}

# guest_image SUITE [PACKAGE...] prints the image's folder, which changes with the package list.
guest_image() {
  echo "$CACHE/guest-$1-$(cksum <<<"${GUEST_PACKAGES[*]} ${*:2}" | cut -d' ' -f1)"
}

make_guest_image() {
  local image root
  image=$(guest_image "$@") root=$image.new/root
  [[ ! -d $image ]] || return 0
  mkdir -p "$image.new/include"
  bootstrap "$1" "$root" "${GUEST_PACKAGES[@]}" "${@:2}"
  chroot "$root" useradd -m -s /bin/bash alice
  chroot "$root" useradd -m -s /bin/bash bob
  cp -r "$root/usr/include/slurm" "$image.new/include"
  cp "$root"/usr/lib/*/libmariadb.so.3 "$image.new"
  cp "$root"/boot/vmlinuz-* "$image.new/kernel"
  make_initrd "$root" >"$image.new/initrd"
  mkfs.ext4 -qF -O ^has_journal -d "$root" "$image.new/disk" 8G
  rm -rf "$root"
  mv "$image.new" "$image"
}

# need_guest_image SUITE [PACKAGE...]
need_guest_image() {
  [[ -d $(guest_image "$@") ]] || step "Making the $1 guest image (once)" locked "guest-$1" make_guest_image "$@"
}

make_frameworks_disk() {
  ! cmp -s "$1" "$FRAMEWORKS.txt" || return 0
  rm -rf "$FRAMEWORKS" "$FRAMEWORKS.disk"
  micromamba create -y -p "$FRAMEWORKS" --relocate-prefix /opt/frameworks -c conda-forge --file "$1"
  mkfs.ext4 -qF -O ^has_journal -d "$FRAMEWORKS" "$FRAMEWORKS.disk" 12G
  rm -rf "$FRAMEWORKS"
  cp "$1" "$FRAMEWORKS.txt"
}

need_frameworks_disk() {
  local list=$REPO/tests/cluster/frameworks.txt
  ! cmp -s "$list" "$FRAMEWORKS.txt" || return 0
  command -v micromamba >/dev/null || die "the frameworks suite needs micromamba on the PATH"
  step "Installing the frameworks from conda-forge (once)" locked frameworks make_frameworks_disk "$list"
}

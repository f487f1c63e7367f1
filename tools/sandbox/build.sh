# shellcheck shell=bash
# Builds the checkout inside the build root, so that every host gets the same compiler and a glibc that both guests have.

readonly OUT=$REPO/build/dev

# in_build_root FOLDER SLURM COMMAND...: the checkout is /src, build/dev/FOLDER is /build, and SLURM's headers are the
# system's. Equal paths let ccache share all that does not depend on Slurm between releases and between checkouts.
in_build_root() {
  local headers=$2/include/slurm
  [[ $2 == /* ]] || headers=$(guest_image "$(suite_of "$2")")/include/slurm
  [[ $2 != 22.05 ]] || headers=$BUILD_ROOT/usr/include/slurm
  mkdir -p "$OUT/$1"
  # shellcheck disable=SC2016  # the inner shell expands them
  flock "$OUT/$1" unshare --mount sh -ec '
    mount --bind "$2" "$1/src"
    mount --bind "$3" "$1/build"
    mount --bind "$4" "$1/usr/include/slurm"
    mount --rbind /proc "$1/proc"
    root=$1
    shift 4
    exec env -i PATH=/usr/bin:/usr/sbin HOME=/root LANG=C.UTF-8 chroot "$root" env -C /src "$@"
  ' - "$BUILD_ROOT" "$REPO" "$OUT/$1" "$headers" "${@:3}"
}

# configure FOLDER SLURM CMAKE_OPTION...
configure() {
  local unity=ON
  [[ -z ${SEVAL_QUICK:-} ]] || unity=OFF
  in_build_root "$1" "$2" cmake -S /src -B /build -G Ninja -DCMAKE_INSTALL_PREFIX=/usr -DSEVAL_WERROR=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_UNITY_BUILD=$unity "${@:3}"
}

# compile FOLDER SLURM TARGET...
compile() {
  in_build_root "$1" "$2" nice ninja -C /build -j "${SEVAL_JOBS:-$(nproc)}" "${@:3}"
}

# product_folder SLURM
product_folder() { echo "${SEVAL_QUICK:+quick-}${1##*/}"; }

# build_product FOLDER SLURM CMAKE_OPTION...
build_product() {
  local type=Release programs=/usr/bin
  [[ -z ${SEVAL_QUICK:-} ]] || type=None
  [[ $2 != /* ]] || programs=$2/bin
  configure "$@" -DCMAKE_BUILD_TYPE=$type -DBUILD_TESTING=OFF -DSlurm_BIN_DIR="$programs"
  compile "$1" "$2"
}

stage_product() {
  local folder
  folder=$(product_folder "$1")
  build_product "$folder" "$1"
  in_build_root "$folder" "$1" sh -c 'rm -rf /build/stage && DESTDIR=/build/stage cmake --install /build'
}

# once NAME COMMAND...: at most once in a run of tools/dev.
once() {
  local stamp=$SCRATCH/done-${1//\//_}
  [[ ! -e $stamp ]] || return 0
  "${@:2}"
  touch "$stamp"
}

# need_product SLURM leaves the install tree in the product folder's stage/.
need_product() {
  need_build_root
  need_guest_image "$(suite_of "$1")"
  once "product-$1" step "Building for Slurm $1" stage_product "$1"
}

# pack FOLDER SLURM DEB|RPM leaves the package in the folder's packages/.
pack() { in_build_root "$1" "$2" sh -c "cd /build && rm -rf packages && cpack -B packages -G $3"; }

need_deb() {
  need_product "$1"
  once "deb-$1" step "Making the deb for Slurm $1" pack "$(product_folder "$1")" "$1" DEB
}

# Systems that take an rpm keep Slurm's plugins in another folder.
make_rpm() {
  build_product "rpm-$(product_folder "$1")" "$1" -DSlurm_PLUGIN_DIR=/usr/lib64/slurm
  pack "rpm-$(product_folder "$1")" "$1" RPM
}

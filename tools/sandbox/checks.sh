# shellcheck shell=bash
# The checks that need no cluster: unit tests under the sanitizers, the fuzzers, and the linters.

# Clang 14, Debian 12's default, cannot compile libstdc++'s ranges.
readonly CLANG=16
readonly CHECK_PACKAGES=("clang-$CLANG" "clang-tidy-$CLANG" "libclang-rt-$CLANG-dev" clang-format shellcheck)

# run_sanitized FOLDER PROGRAM ARGUMENT...
# These sanitizers crash at start-up on kernels that randomise 32 bits of the address space.
run_sanitized() {
  in_build_root "$1" 22.05 setarch -R env UBSAN_OPTIONS=halt_on_error=1 \
    "/build/$(find "$OUT/$1" -type f -name "$2" -printf %P)" "${@:3}"
}

build_unit_tests() {
  configure "$1" 22.05 -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=ON -DSEVAL_SANITIZE="$2"
  compile "$1" 22.05 unit_tests
}

# run_unit_tests SANITIZERS [CATCH2_FILTER]
run_unit_tests() {
  local folder=${SEVAL_QUICK:+quick-}unit-${1%,*} report status=0 passed failed
  need_build_root
  step "Building the unit tests (sanitizers: $1)" build_unit_tests "$folder" "$1"
  report=$OUT/$folder/report.xml
  : >"$report"
  run_sanitized "$folder" unit_tests -r xml -o /build/report.xml "${@:2}" >/dev/null || status=$?
  passed=$(grep -c '<OverallResult success="true"' "$report") || status=1
  failed=$(grep -c '<OverallResult success="false"' "$report") || true
  count passed "$passed"
  count failed $((status && !failed ? 1 : failed))
  say "Unit tests (sanitizers: $1): $passed passed"
  ((status == 0)) || run_sanitized "$folder" unit_tests "${@:2}" || true # once more, for a readable report
}

build_fuzzers() {
  configure fuzz 22.05 -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF -DSEVAL_FUZZ=ON -DCMAKE_CXX_COMPILER=clang++-$CLANG
  compile fuzz 22.05 fuzzers
}

# run_fuzzers LIBFUZZER_OPTION...: an input that fails is kept in build/dev/fuzz.
run_fuzzers() {
  local name seeds log=$SCRATCH/fuzz.log
  need_build_root "${CHECK_PACKAGES[@]}"
  step "Building the fuzzers" build_fuzzers
  for name in $(find "$OUT/fuzz" -type f -executable -name 'fuzz_*' -printf '%f\n' | sort); do
    seeds=(tests/fuzz/corpus/"${name#fuzz_}")
    [[ -d $REPO/${seeds[0]} ]] || seeds=()
    rm -rf "$OUT/fuzz/found"
    mkdir "$OUT/fuzz/found"
    if run_sanitized fuzz "$name" -timeout=25 -artifact_prefix=/build/ "$@" /build/found "${seeds[@]}" &>"$log"; then
      say "$name: $(tail -n1 "$log")"
      count passed 1
    else
      tail -n 60 "$log"
      count failed 1
    fi
  done
}

# What an administrator does: plain CMake on a clone, with the oldest supported compiler. It starts with no Slurm, then
# finds one outside /usr. It is also the one build without unity batches, which hide a missing #include.
build_a_clone() {
  rm -rf "$OUT/clone"
  mkdir -p "$SCRATCH/no-slurm/include/slurm" "$OUT/clone/slurm/lib/slurm"
  cp -r "$(guest_image trixie)/include" "$OUT/clone/slurm"
  # shellcheck disable=SC2016  # the inner shell expands it
  in_build_root clone "$SCRATCH/no-slurm" sh -exc '
    git config --global safe.directory "*"
    git clone file:///src /build/source
    cd /build/source
    make_install() { cmake -B build "$@" && cmake --build build -j"$(nproc)" && cmake --install build; }
    make_install -DCMAKE_CXX_COMPILER=g++-11 -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX=/build/installed
    /build/installed/bin/seval --version
    test -z "$(find /build -name spank_eval.so)"
    make_install -DSlurm_ROOT=/build/slurm
    test -n "$(find /build/installed /build/slurm -name spank_eval.so)"'
}

check_clone_build() {
  need_build_root g++-11
  need_guest_image trixie
  step "Building a fresh clone with plain CMake" build_a_clone
  count passed 1
}

# The guests are Debian, so the rpm goes into an empty folder, with only its dependencies left unchecked.
install_the_rpm() {
  make_rpm "$1"
  # shellcheck disable=SC2016  # the inner shell expands them
  in_build_root "rpm-$(product_folder "$1")" "$1" sh -exc '
    rm -rf /build/system
    in_system() { rpm --root /build/system --dbpath /database "$@"; }
    in_system -i --nodeps /build/packages/*.rpm
    in_system -q --conflicts slurm-spank-eval | grep "slurm < $1"
    chroot /build/system /usr/bin/seval --version
    test -f /build/system/usr/lib64/slurm/spank_eval.so
    test ! -e /build/system/etc
    in_system -e slurm-spank-eval
    test -z "$(find /build/system/usr -type f)"' - "$1"
}

check_rpm() {
  need_build_root rpm
  step "Installing and removing the rpm" install_the_rpm 24.11
  count passed 1
}

# Every sbatch, srun and slurmstepd loads the plugin: it must be hardened, need only glibc, and export only SPANK's names.
inspect_plugin() {
  local facts want
  facts=$(in_build_root "$(product_folder "$1")" "$1" readelf -W --dynamic --segments --dyn-syms /build/spank_eval.so)
  for want in BIND_NOW GNU_RELRO 'GNU_STACK.* RW ' __stack_chk_fail ' slurm_spank_init$'; do
    grep -q "$want" <<<"$facts" || { echo "the plugin lacks $want" && return 1; }
  done
  ! awk '/\(NEEDED\)/ && !/\[(libc|libm|ld-linux.*)\.so/ ||
    $5 ~ /GLOBAL|WEAK|UNIQUE/ && $7 != "UND" && $8 !~ /^(slurm_spank|spank|plugin)_/' <<<"$facts" | grep .
}

check_plugin() {
  need_product "$1"
  check "The plugin's hardening, libraries and exports" inspect_plugin "$1"
}

# tidy FILE...: with no file, all the code, in unity batches so that heavy headers are parsed a few times only.
tidy() {
  local folder=tidy unity=ON files=("${@/#//src/}")
  (($# == 0)) || folder=tidy-files unity=OFF
  configure $folder 22.05 -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=ON -DSEVAL_FUZZ=ON -DCMAKE_UNITY_BUILD=$unity \
    -DCMAKE_CXX_COMPILER=clang++-$CLANG -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >/dev/null || return
  (($#)) || mapfile -t files < <(grep -oP '"file": "\K[^"]+' "$OUT/$folder/compile_commands.json" | sort -u)
  printf '%s\n' "${files[@]}" | in_build_root $folder 22.05 nice xargs -n1 -P "${SEVAL_JOBS:-$(nproc)}" \
    clang-tidy-$CLANG --quiet -p /build --config-file /src/.clang-tidy 2>&1 | sed '/ generated\.$/d; s,^/src/,,'
}

# check TITLE COMMAND...
check() {
  local started=$SECONDS
  if "${@:2}"; then
    count passed 1
    say "$1: clean ($((SECONDS - started)) s)"
  else
    count failed 1
    say "$1: FAILED"
  fi
}

# run_linters [FILE...]: paths are relative to the top of the checkout.
run_linters() {
  local file code=() sources=() scripts=()
  need_build_root "${CHECK_PACKAGES[@]}"
  cd "$REPO" || return
  while IFS= read -r file; do
    [[ -f $file && ! -L $file && $file != tests/fuzz/corpus/* ]] || continue
    case $file in
      *.cpp) code+=("$file") sources+=("$file") ;;
      *.hpp | *.c) code+=("$file") ;;
      *.sh | *.bash | *.bats | *.sbatch) scripts+=("$file") ;;
      *) if head -n1 "$file" | grep -qE '^#!.*\b(ba)?sh$'; then scripts+=("$file"); fi ;;
    esac
  done < <(git -c safe.directory="$REPO" ls-files -co --exclude-standard -- "$@")
  ((${#code[@]} == 0)) || check clang-format in_build_root tidy 22.05 clang-format --dry-run -Werror "${code[@]}"
  ((${#scripts[@]} == 0)) || check shellcheck in_build_root tidy 22.05 shellcheck -x "${scripts[@]}"
  if (($# == 0)); then
    check clang-tidy tidy
  elif ((${#sources[@]})); then
    check clang-tidy tidy "${sources[@]}"
  fi
}

# shellcheck shell=bash
# The checks that need no cluster: unit tests under the sanitizers, a short fuzz run, and the linters.

build_unit_tests() {
  configure "$1" 22.05 -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=ON -DSEVAL_SANITIZE="$2"
  compile "$1" 22.05 unit_tests
}

# run_unit_tests SANITIZERS [CATCH2_FILTER]
run_unit_tests() {
  local folder=${SEVAL_QUICK:+quick-}unit-${1%,*} report status=0 failed
  need_build_root
  step "Building the unit tests (sanitizers: $1)" build_unit_tests "$folder" "$1"
  report=$OUT/$folder/report.xml
  rm -f "$report"
  # GCC 12's sanitizers crash at start-up on kernels that randomise 32 bits of the address space.
  in_build_root "$folder" 22.05 setarch -R env UBSAN_OPTIONS=halt_on_error=1 \
    sh -c 'exec "$(find /build -type f -name unit_tests)" "$@"' - -r xml -o /build/report.xml "${@:2}" || status=$?
  failed=$(grep -c '<OverallResult success="false"' "$report") || true
  count passed "$(grep -c '<OverallResult success="true"' "$report")"
  count failed $((status && !failed ? 1 : failed))
  ((status == 0)) || in_build_root "$folder" 22.05 setarch -R \
    sh -c 'exec "$(find /build -type f -name unit_tests)" "$@"' - "${@:2}" || true
}

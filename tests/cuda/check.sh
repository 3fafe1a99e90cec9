#!/usr/bin/env bash
# The long checks of the CUDA back end, for a machine with a GPU. Its arguments are folders of cases.
# upsweep, cuda_test, soak and compute-sanitizer must be on the path. Most of the time goes to
# compiling kernels, so the checks run side by side.
set -uo pipefail

logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT
cuda_test=$(type -P cuda_test) # A death test runs the program again, by its path.
declare -A started

# start NAME COMMAND...
start() {
  "${@:2}" >"$logs/$1" 2>&1 &
  started[$1]=$!
}

sanitized() {
  UPSWEEP_TRIALS=3 compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no \
    cuda_test --gtest_brief=1 --gtest_filter='*EveryPromise*:*EveryRoute*'
}

start cases upsweep test "$@" --backend cuda
start variants env UPSWEEP_TRIALS=12 cuda_test --gtest_brief=1 --gtest_filter='*EveryPromise*'
start repeats cuda_test --gtest_brief=1 --gtest_filter='*EqualBits*'
start random soak cuda calls=10000 shapes=100 elements=200000 jobs="$(nproc)"
start memcheck sanitized memcheck
start racecheck sanitized racecheck

failed=0
finish() {
  wait "${started[$1]}" || failed=$((failed + 1))
  echo "== $1"
  cat "$logs/$1"
}
for name in cases variants repeats random memcheck racecheck; do finish "$name"; done
# These fill the GPU's memory, so nothing else may be running.
start streams "$cuda_test" --gtest_brief=1 --gtest_filter='-CudaVariant.*:CudaSegments.*'
finish streams

echo "$((${#started[@]} - failed)) checks passed, $failed failed"
((failed == 0))

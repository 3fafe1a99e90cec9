# ./dev cuda. ./dev sources this file, and lends it its variables and functions.

cuda() {
  prepare dev upsweep_cli cuda_test soak
  local cases=("$root/tests/cases") published=$root/../shared/fixtures
  [[ ! -d $published ]] || cases+=("$published/core" "$published/newer")
  PATH=$root/build/dev/tests:$PATH "$root/tests/cuda/check.sh" "${cases[@]}"
}

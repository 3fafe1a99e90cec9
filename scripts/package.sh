# ./dev package. ./dev sources this file, and lends it its variables and functions.

package() {
  # The tests act as a user does, with the compiler and the Python that are outside the environment.
  export UPSWEEP_USER_PATH=$PATH
  prepare dev upsweep_cli upsweep_shared upsweep_onnxruntime
  cd "$root"
  pytest -q tests/package "$@"
}

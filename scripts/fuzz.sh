# ./dev fuzz. ./dev sources this file, and lends it its variables and functions.

fuzz() {
  [[ -d $root/tests/fuzz/corpus/${1:-none} ]] || die "fuzz takes npy, literal or cases"
  prepare fuzz "$1_fuzz"
  local found=$root/build/fuzz/$1
  mkdir -p "$found"
  "$root/build/fuzz/bin/$1_fuzz" -max_total_time="${2:-600}" -max_len=4096 -timeout=20 \
    -artifact_prefix="$found-" "$found" "$root/tests/fuzz/corpus/$1"
}

# ./dev lint. ./dev sources this file, and lends it its variables and functions.

lint() {
  prepare dev # clang-tidy needs the generated headers.
  cd "$root"
  local status=0
  find bench bindings include src tools tests examples -name node_modules -prune -o \
    \( -name '*.cpp' -o -name '*.hpp' \) -print0 |
    xargs -0 clang-format --dry-run --Werror || status=1
  ruff check --quiet . && ruff format --quiet --diff . || status=1
  mypy || status=1
  # clang does not know this flag of GCC's.
  mkdir -p build/lint
  sed 's/ -mstringop-strategy=[a-z]*//' build/dev/compile_commands.json >build/lint/compile_commands.json
  # Files that this configuration leaves out have no compile command.
  find bench bindings/{onnxruntime,python} src tools tests examples -name '*.cpp' | while read -r file; do
    if grep -qF "\"$root/$file\"" build/dev/compile_commands.json; then printf '%s\0' "$file"; fi
  done | xargs -0 -n 1 -P "$jobs" clang-tidy -p build/lint --quiet --extra-arg=-fno-caret-diagnostics || status=1
  "$root/dev" web lint || status=1
  return "$status"
}

// Elementwise copy between strides. A thread moves one element, and threads follow the output's
// order in memory. `p.axes` lists (extent, input stride, output stride), innermost first.
## include "common/int64"

fn kernel(group: u32, thread: u32) {
  var rest = group * THREADS + thread;
  if rest >= p.count { return; }
  var at = vec2u(p.input_base, p.output_base);
  for (var d = 0u; d < p.rank; d++) {
    at += rest % p.axes[d].x * p.axes[d].yz;
    rest /= p.axes[d].x;
  }
  let value = input_get(at.x);
## if conversion == "none"
  output_set(at.y, value);
## else if conversion == "sign"
  output_set(at.y, bitcast<u32>(extractBits(bitcast<i32>(value), 0u, {{ bits }}u)));
## else if conversion == "widen"
  output_set(at.y, vec2u(value, 0u));
## else if conversion == "saturate"
  output_set(at.y, select(value, vec2u(NONE, NONE >> 1u), sign_word(value.y) != 0u));
## endif
}

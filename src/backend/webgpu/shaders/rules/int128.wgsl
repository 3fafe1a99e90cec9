// 128-bit integers, the lowest word first.

fn add128(a: vec4u, b: vec4u) -> vec4u {
  let low = add64(a.xy, b.xy);
  return vec4u(low, add64(add64(a.zw, b.zw), vec2u(u32(less64(low, a.xy)), 0u)));
}

fn negated128(a: vec4u) -> vec4u { return add128(~a, vec4u(1u, 0u, 0u, 0u)); }

## if finish == "divide_by_count"
// The quotient fits 64 bits, since it is a mean.
fn divided(sum: vec4u, count: vec2u) -> vec2u {
  if (sum.y | sum.z | sum.w | count.y) == 0u { return vec2u(sum.x / count.x, 0u); }
  var state = sum;
  for (var i = 0u; i < 64u; i++) {
    state = add128(state, state);
    if !less64(state.zw, count) { state = vec4u(state.x | 1u, state.y, sub64(state.zw, count)); }
  }
  return state.xy;
}
## endif

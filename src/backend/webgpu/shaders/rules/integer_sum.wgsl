// Integer sums for reductions: exact in 64 or 128 bits, as the sequence's length needs, then
// clamped.
## include "rules/clamp"

fn identity() -> Acc { return Acc(); }
fn neutral() -> Item { return Item(); }

fn lift(item: Item) -> Acc {
  var high = 0u;
## if term == "magnitude"
  let term = magnitude_of(item);
## else if term == "square"
  // One square beyond the type's range already decides the result.
  let root = magnitude_of(item);
## if value_bits == 64
  let term = select(full_product(root.x, root.x), vec2u(NONE), root.y != 0u);
## else
  let term = vec2u(select(root.x * root.x, NONE, root.x > 0xffffu), 0u);
## endif
## else if term == "value"
  let term = widened(item);
## if signed
  high = sign_word(term.y);
## endif
## endif
  return {% if acc_words == 2 %}term{% else %}Acc(term, high, high){% endif %};
}

fn add128(a: vec4u, b: vec4u) -> vec4u {
  let low = add64(a.xy, b.xy);
  return vec4u(low, add64(add64(a.zw, b.zw), vec2u(u32(less64(low, a.xy)), 0u)));
}

fn combine(a: Acc, b: Acc) -> Acc {
  return {% if acc_words == 2 %}add64(a, b){% else %}add128(a, b){% endif %};
}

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

fn finish(acc: Acc) -> Result {
  let sum = {% if acc_words == 2 %}vec4u(acc, vec2u(sign_word(acc.y))){% else %}acc{% endif %};
  let negative = sign_word(sum.w) != 0u;
  let magnitude = select(sum, add128(~sum, vec4u(1u, 0u, 0u, 0u)), negative);
## if finish == "divide_by_count"
  return clamped(negative, divided(magnitude, vec2u(p.count_low, p.count_high)), false);
## else if finish == "none"
  return clamped(negative, magnitude.xy, (magnitude.z | magnitude.w) != 0u);
## endif
}

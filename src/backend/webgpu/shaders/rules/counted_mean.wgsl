// A scatter's mean. Each destination has its own count of items, which is the last word of an Acc.

## if float
// The others are the sum, its error, and the scaled sum.
## include "rules/scaled_sum"
## include "rules/division"

fn identity() -> Acc { return Acc(SIGN, 0u, 0u, 0u); }
fn lift(item: Item) -> Acc { return Acc(item, 0u, scaled_term(item), 1u); }

fn combine(a: Acc, b: Acc) -> Acc {
  let sum = add(a.x, b.x);
  var error = 0.0;
## if not exact
  let a_larger = (a.x & ~SIGN) >= (b.x & ~SIGN);
  let kept = opaque(as_float(sum) - as_float(select(b.x, a.x, a_larger)));
  error = opaque(as_float(select(a.x, b.x, a_larger)) - kept) + as_float(a.y) + as_float(b.y);
## endif
  return Acc(sum, select(0u, as_bits(error), is_finite(sum)), add(a.z, b.z), a.w + b.w);
}

fn finish(acc: Acc) -> Result {
  let sum = select(add(acc.x, acc.y), acc.x, acc.y * 2u == 0u);
  let is_plain = is_finite(sum) || {{ serial }};
  let mean = divided_by_count(select(acc.z, sum, is_plain), acc.w);
  if is_plain || !is_finite(mean) { return mean; }
  return unscaled_mean(mean);
}
## else
// The others are the exact sum.
## include "rules/clamp"
## include "rules/int128"

fn identity() -> Acc { return Acc(); }

fn lift(item: Item) -> Acc {
  return Acc(widened(item), {% if signed %}sign_word(widened(item).y){% else %}0u{% endif %}, 1u);
}

fn combine(a: Acc, b: Acc) -> Acc { return Acc(add128(a, b).xyz, a.w + b.w); }

// ONNX rounds toward negative infinity.
fn finish(acc: Acc) -> Result {
  let negative = {{ signed }} && sign_word(acc.z) != 0u;
  let rounded_up = add128(negated128(vec4u(acc.xyz, NONE)), vec4u(acc.w - 1u, 0u, 0u, 0u));
  let magnitude = select(vec4u(acc.xyz, 0u), rounded_up, negative);
  return clamped(negative, divided(magnitude, vec2u(acc.w, 0u)), false);
}
## endif

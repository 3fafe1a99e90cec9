// Integer products for reductions, as (a float estimate, the product that wraps). The estimate
// gives the sign and tells whether the other wrapped: at most 64 factors before that are not ±1,
// so it is good to 2^-17.
## include "rules/clamp"

fn identity() -> Acc { return lift(neutral()); }

## if value_bits == 64
const RANGE = 0x1p64f;

fn neutral() -> Item { return Item(1u, 0u); }
fn wrapped(acc: Acc) -> vec2u { return acc.yz; }
fn top_word(magnitude: vec2u) -> u32 { return magnitude.y; }

fn lift(item: Item) -> Acc {
  let magnitude = vec2f(magnitude_of(item));
  let estimate = as_bits(magnitude.y * 0x1p32f + magnitude.x);
  return Acc(estimate{% if signed %} | (item.y & SIGN){% endif %}, item, 0u);
}

fn combine(a: Acc, b: Acc) -> Acc {
  let scaled = as_float(a.x) * opaque(as_float(b.x) * 0x1p-32f);
  return Acc(as_bits(clamp(scaled, -0x1p34f, 0x1p34f) * 0x1p32f), mul64(a.yz, b.yz), 0u);
}
## else
const RANGE = 0x1p32f;

fn neutral() -> Item { return 1u; }
fn wrapped(acc: Acc) -> vec2u { return vec2u(acc.y, sign_word(acc.x)); }
fn top_word(magnitude: vec2u) -> u32 { return magnitude.x; }

fn lift(item: Item) -> Acc {
  return Acc(as_bits(f32({% if signed %}bitcast<i32>(item){% else %}item{% endif %})), item);
}

fn combine(a: Acc, b: Acc) -> Acc {
  return Acc(as_bits(clamp(as_float(a.x) * as_float(b.x), -0x1p34f, 0x1p34f)), a.y * b.y);
}
## endif

fn finish(acc: Acc) -> Result {
  let estimate = abs(as_float(acc.x)) / RANGE;
  if estimate == 0.0 { return Result(); }
  let negative = (acc.x & SIGN) != 0u;
  let magnitude = select(wrapped(acc), sub64(vec2u(), wrapped(acc)), negative);
  // Near the edge of the range, a magnitude that did not wrap has its top bit set.
  let beyond = estimate > 1.25 || (estimate > 0.75 && top_word(magnitude) < SIGN);
  return clamped(negative, magnitude, beyond);
}

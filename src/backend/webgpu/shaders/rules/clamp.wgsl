// Integer reductions are exact, and then clamped once to the range of the output's type.

fn widened(item: Item) -> vec2u {
## if value_bits == 64
  return item;
## else
  return {% if signed %}extend64(item){% else %}vec2u(item, 0u){% endif %};
## endif
}

fn magnitude_of(item: Item) -> vec2u {
  return {% if signed %}abs64(widened(item)){% else %}widened(item){% endif %};
}

// The element nearest to a result of this sign and magnitude. `beyond` stands for a magnitude that
// is too large to be given.
fn clamped(negative: bool, magnitude: vec2u, beyond: bool) -> Result {
  const SIGN_BITS = u32({{ output_signed }});
## if output_bits == 64
  let greatest = vec2u(NONE, NONE >> SIGN_BITS);
## else
  let greatest = vec2u(NONE >> (32u - {{ output_bits }}u + SIGN_BITS), 0u);
## endif
  let limit = add64(greatest, vec2u(u32(negative), 0u));
  let kept = select(magnitude, limit, beyond || less64(limit, magnitude));
  return select(kept, sub64(vec2u(), kept), negative){% if output_bits < 64 %}.x{% endif %};
}

// Integer reductions are exact, and then clamped once.

const SIGN_BITS = u32({{ signed }});

fn widened(item: Item) -> vec2u {
## if bits == 64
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
fn clamped(negative: bool, magnitude: vec2u, beyond: bool) -> Bits {
  let greatest = {% if bits == 64 %}vec2u(NONE, NONE >> SIGN_BITS){% else %}vec2u(NONE >> (32u - {{ bits }}u + SIGN_BITS), 0u){% endif %};
  let limit = add64(greatest, vec2u(u32(negative), 0u));
  let kept = select(magnitude, limit, beyond || less64(limit, magnitude));
  return select(kept, sub64(vec2u(), kept), negative){% if bits < 64 %}.x{% endif %};
}

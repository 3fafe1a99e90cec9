// Float sums in 96-bit fixed point, where the order of additions does not matter. A destination's
// unit is set by the largest exponent among its updates, with SPARE_BITS more below that update's
// last bit. A sum is (low, middle, high) = low + 2^32 * middle + 2^64 * high. The middle word is
// signed, so that the high word need not change whenever a sum crosses zero.

const SPARE_BITS = 37u;

fn exponent_key(value: u32) -> u32 { return max(exponent_of(value), 1u); }

// Where all exponents lie within SPARE_BITS of one another, one unit holds every update exactly,
// and no destination needs its own. From the result of scatter/table_exponent_range, this gives the
// largest exponent if that is so, and otherwise 0.
fn common_exponent(found: vec2u) -> u32 {
  return select(0u, max(found.x, 1u), found.x < 255u && found.x + found.y <= 255u + SPARE_BITS);
}

fn to_fixed(value: u32, largest: u32) -> vec3u {
  let top = significand_of(value) << (SPARE_BITS - 32u);
  let drop = min(largest - exponent_key(value), 63u);
  let shifted = top >> (drop % 32u);
  let magnitude = select(vec2u(shifted, 0u),
                         vec2u((top << 1u) << (31u - drop % 32u), shifted), drop < 32u);
  let finite = select(magnitude, sub64(vec2u(), magnitude), value >= SIGN);
  // Once there is an infinity, only those matter. Two words count the positive and the negative
  // ones, and a NaN counts as both.
  let signs = vec2(value != (SIGN | INFINITY), value != INFINITY);
  let special = vec2u(signs) * u32(!is_finite(value));
  return vec3u(select(finite, special, largest == 255u), 0u);
}

// What the high word gains when `term` is added to a middle word of `before`.
fn middle_overflow(before: u32, term: u32) -> u32 {
  let after = before + term;
  return select(0u, sign_word(term) | 1u, ((before ^ after) & (term ^ after)) >= SIGN);
}

// The rest of `term` once its low word has been added to a low word of `before`.
fn after_low(before: u32, term: vec3u) -> vec2u {
  let carried = u32(before + term.x < before);
  return vec2u(term.y + carried, term.z + middle_overflow(term.y, carried));
}

fn add_fixed(a: vec3u, b: vec3u) -> vec3u {
  let rest = after_low(a.x, b);
  return vec3u(a.x + b.x, a.y + rest.x, a.z + rest.y + middle_overflow(a.y, rest.x));
}

fn from_fixed(sum: vec3u, largest: u32) -> u32 {
  if largest == 255u {
    return select(select(SIGN | INFINITY, INFINITY, sum.x != 0u), NAN, all(sum.xy != vec2u()));
  }
  var words = vec3u(sum.xy, sum.z + sign_word(sum.y));
  let sign_bit = words.z & SIGN;
  if sign_bit != 0u {
    words = vec3u(sub64(vec2u(), words.xy), ~words.z + u32((words.x | words.y) == 0u));
  }
  if all(words == vec3u()) { return 0u; }
  var scale = i32(largest) - 150 - i32(SPARE_BITS) + 64;
## for i in range(2)
  if words.z == 0u {
    words = vec3u(0u, words.xy);
    scale -= 32;
  }
## endfor
  let spare = countLeadingZeros(words.z);
  let top = (words.z << spare) | ((words.y >> 1u) >> (31u - spare));
  let sticky = u32(((words.y << spare) | words.x) != 0u);
  return round_float(sign_bit, top | sticky, scale - i32(spare));
}

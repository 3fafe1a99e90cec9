// A float as a mantissa and an exponent, for products that must not overflow on the way. These
// functions have no branches, since kernels unroll dozens of them.

struct Split {
  mantissa: u32,  // Of ±[1, 2), or 0, infinite or NaN.
  exponent: i32,
}

fn is_normal(bits: u32) -> bool { return is_within(bits, -126, 128); }

// For a value that is not subnormal.
fn split_normal(bits: u32) -> Split {
  let mantissa = select(bits, (bits & ~INFINITY) | ONE, is_normal(bits));
  return Split(mantissa, i32(exponent_of(bits)) - 127);
}

fn split(bits: u32) -> Split {
## if has_subnormals
  // The bits of a subnormal count its multiples of 2^-149.
  let subnormal = exponent_of(bits) == 0u;
  let parts = split_normal(select(bits, as_bits(f32(bits & ~SIGN)) | (bits & SIGN), subnormal));
  return Split(parts.mantissa, parts.exponent - select(0, 149, subnormal));
## else
  return split_normal(bits);
## endif
}

// The float nearest to value * 2^exponent, for a value that is not subnormal.
fn scaled(value: u32, exponent: i32) -> u32 {
  let field = i32(exponent_of(value)) + exponent;
  let normal = select(INFINITY, (value & ~SIGN) + (bitcast<u32>(exponent) << 23u), field < 255);
  let significand = (value & 0x7fffffu) | 0x800000u;
  let subnormal = shift_right_to_even(significand, u32(clamp(1 - field, 1, 25)));
  return select(value, (value & SIGN) | select(subnormal, normal, field > 0), is_normal(value));
}

// IEEE arithmetic on the bits of float32 values. WGSL lets a device flush subnormals, round either
// way and forget NaN; these functions do none of that.

const SIGN = 0x80000000u;
const ONE = 0x3f800000u;
const INFINITY = 0x7f800000u;
const NAN = 0x7fc00000u;

fn as_float(bits: u32) -> f32 { return bitcast<f32>(bits); }
fn as_bits(value: f32) -> u32 { return bitcast<u32>(value); }
fn exponent_of(bits: u32) -> u32 { return (bits >> 23u) & 0xffu; }
fn is_finite(bits: u32) -> bool { return (bits & INFINITY) != INFINITY; }
fn is_nan(bits: u32) -> bool { return (bits & ~SIGN) > INFINITY; }

// Whether 2^low <= |value| < 2^high.
fn is_within(bits: u32, low: i32, high: i32) -> bool {
  return bits * 2u - (u32(low + 127) << 24u) < u32(high - low) << 24u;
}

// An optimization barrier: `p.zero` is a zero that the compiler cannot see. Without it, a value
// could be fused into the next operation, or cancelled against its own error term.
fn opaque(value: f32) -> f32 { return as_float(as_bits(value) ^ p.zero); }

// A finite value is significand_of * 2^scale_of.
fn significand_of(bits: u32) -> u32 {
  return (bits & 0x7fffffu) | select(0x800000u, 0u, exponent_of(bits) == 0u);
}

fn scale_of(bits: u32) -> i32 { return i32(max(exponent_of(bits), 1u)) - 150; }

// For a shift of 1 to 32.
fn shift_right_to_even(value: u32, shift: u32) -> u32 {
  let kept = (value >> 1u) >> (shift - 1u);
  return kept + u32(((value << (32u - shift)) | (kept & 1u)) > SIGN);
}

// The float nearest to significand * 2^scale, which is not 0.
fn round_float(sign_bit: u32, significand: u32, scale: i32) -> u32 {
  let spare = countLeadingZeros(significand);
  let exponent = scale + 158 - i32(spare);
  if exponent >= 255 { return sign_bit | INFINITY; }
  if exponent < -23 { return sign_bit; }
  let rounded = shift_right_to_even(significand << spare, u32(8 + max(1 - exponent, 0)));
  return sign_bit | ((u32(max(exponent, 1) - 1) << 23u) + rounded);
}

fn soft_add(a: u32, b: u32) -> u32 {
  let swap = (a & ~SIGN) < (b & ~SIGN);
  let large = select(a, b, swap);
  let small = select(b, a, swap);
  if (large ^ small) == SIGN { return select(NAN, 0u, is_finite(large)); }
  if !is_finite(large) || (small & ~SIGN) == 0u { return large; }
  let gap = u32(min(scale_of(large) - scale_of(small), 31));
  let shifted = significand_of(small) << 6u;
  let aligned = (shifted >> gap) | u32((shifted & ((1u << gap) - 1u)) != 0u);
  let term = select(aligned, 0u - aligned, ((a ^ b) & SIGN) != 0u);
  return round_float(large & SIGN, (significand_of(large) << 6u) + term, scale_of(large) - 6);
}

fn soft_multiply(a: u32, b: u32) -> u32 {
  let sign_bit = (a ^ b) & SIGN;
  let large = max(a & ~SIGN, b & ~SIGN);
  let small = min(a & ~SIGN, b & ~SIGN);
  if large >= INFINITY { return select(sign_bit | large, NAN, small == 0u); }
  if small == 0u { return sign_bit; }
  let spare = countLeadingZeros(vec2u(significand_of(a), significand_of(b)));
  let product = full_product(significand_of(a) << spare.x, significand_of(b) << spare.y);
  let scale = scale_of(a) + scale_of(b) + 32 - i32(spare.x + spare.y);
  return round_float(sign_bit, product.y | u32(product.x != 0u), scale);
}

// For a positive, normal divisor.
fn soft_divide(a: u32, divisor: u32) -> u32 {
  if !is_finite(a) || (a & ~SIGN) == 0u { return a; }
  let spare = countLeadingZeros(significand_of(a)) - 8u;
  var remainder = significand_of(a) << spare;
  var quotient = 0u;
  for (var i = 0u; i < 28u; i++) {
    let fits = remainder >= significand_of(divisor);
    quotient = quotient * 2u + u32(fits);
    remainder = (remainder - select(0u, significand_of(divisor), fits)) * 2u;
  }
  let scale = scale_of(a) - i32(spare) - scale_of(divisor) - 27;
  return round_float(a & SIGN, quotient | u32(remainder != 0u), scale);
}

fn soft_from_half(bits: u32) -> u32 {
  let magnitude = bits & 0x7fffu;
  let normal = ((magnitude << 13u) + (112u << 23u)) | select(0u, INFINITY, magnitude >= 0x7c00u);
  let subnormal = as_bits(f32(magnitude) * 0x1p-24f);
  return ((bits & 0x8000u) << 16u) | select(normal, subnormal, magnitude < 0x400u);
}

fn soft_to_half(bits: u32) -> u32 {
  let exponent = exponent_of(bits);
  var magnitude = select(0x7c00u, 0x7e00u, is_nan(bits));
  if exponent < 143u {
    let shift = min(126u - min(exponent, 113u), 32u);
    let rounded = shift_right_to_even(significand_of(bits), shift);
    magnitude = ((max(exponent, 113u) - 113u) << 10u) + rounded;
  }
  return ((bits >> 16u) & 0x8000u) | magnitude;
}

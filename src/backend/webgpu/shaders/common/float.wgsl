// IEEE arithmetic on the bits of float32 values, subnormals included. The device does the work
// wherever its probe shows that to be right.
## include "common/soft_float"

// The bits of 2^exponent.
fn power_of_two(exponent: i32) -> u32 { return u32(exponent + 127) << 23u; }

// Whether |value| < 2^exponent.
fn is_below(bits: u32, exponent: i32) -> bool { return bits * 2u < power_of_two(exponent) * 2u; }

// The device's own sum, which may flush subnormals. It multiplies by a 1 that the compiler cannot
// see. That costs a GPU nothing, and keeps a compiler with fast math from regrouping sums.
fn device_add(a: u32, b: u32) -> u32 {
## if keeps_specials
  return as_bits(fma(as_float(a), as_float(ONE ^ p.zero), as_float(b)));
## else
  return soft_add(a, b);
## endif
}

// The same for a product, where either factor may be infinite or NaN.
fn device_multiply(a: u32, b: u32) -> u32 {
## if keeps_specials
  return as_bits(opaque(as_float(a) * as_float(b)));
## else
  return soft_multiply(a, b);
## endif
}

// Times 2^24, exactly, for a magnitude below 2^103. No sum of such values is subnormal, and each
// rounds as the sum of the originals would. Adding to the exponent field gives a subnormal a
// leading 1 that it does not have, and the second candidate takes that away.
fn scale_up(bits: u32) -> u32 {
  let as_normal = as_float((bits & ~SIGN) + (24u << 23u));
  return as_bits(min(as_normal, fma(as_normal, 2.0, -0x1p-102f))) | (bits & SIGN);
}

fn scale_down(bits: u32) -> u32 {
  let magnitude = abs(as_float(bits));
  return (as_bits(max(magnitude, fma(magnitude, 0.5, 0x1p-103f))) - (24u << 23u)) | (bits & SIGN);
}

fn add(a: u32, b: u32) -> u32 {
## if not rounds_to_even
  return soft_add(a, b);
## else
## if has_subnormals
  // Beside a term of 2^-100 or more, a subnormal has no effect, and none can result.
  if is_below(max(a & ~SIGN, b & ~SIGN), -100) {
    return scale_down(device_add(scale_up(a), scale_up(b)));
  }
## endif
  return device_add(a, b);
## endif
}

fn multiply(a: u32, b: u32) -> u32 {
## if rounds_to_even
  // A result well inside the normal range cannot have been changed by a flushed subnormal.
  let product = as_bits(as_float(a) * as_float(b)) ^ p.zero;
  if is_within(product, -125, 127) { return product; }
## endif
  return soft_multiply(a, b);
}

// a * b + c, rounded in the same way by every shader on one device.
fn multiply_add(a: f32, b: f32, c: f32) -> f32 {
  return {% if fuses %}fma(a, b, c){% else %}opaque(a * b) + c{% endif %};
}

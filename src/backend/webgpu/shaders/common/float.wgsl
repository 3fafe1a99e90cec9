// Float32 arithmetic on bits, by the device wherever its probe shows that to be right.
## include "common/soft_float"

## if exact
// A result well inside the normal range cannot have been changed by a flushed subnormal.
fn add(a: u32, b: u32) -> u32 {
## if rounds_to_even
  let sum = as_bits(as_float(a) + as_float(b)) ^ p.zero;
## endif
## if rounds_to_even and type == "float16" and combine != "affine"
  // Sums of float16 values, or of their squares, are multiples of 2^-48 and so never subnormal.
  return sum;
## else
## if rounds_to_even
  if is_within(sum, -100, 127) { return sum; }
## endif
  return soft_add(a, b);
## endif
}

fn multiply(a: u32, b: u32) -> u32 {
## if rounds_to_even
  let product = as_bits(as_float(a) * as_float(b)) ^ p.zero;
  if is_within(product, -125, 127) { return product; }
## endif
  return soft_multiply(a, b);
}
## else
fn add(a: u32, b: u32) -> u32 { return as_bits(as_float(a) + as_float(b)); }
fn multiply(a: u32, b: u32) -> u32 { return as_bits(as_float(a) * as_float(b)); }
## endif

// Adds to a sum that is held as a value and that value's error, so that no chain is too long.
fn add_compensated(sum: vec2u, term: u32) -> vec2u {
  let a = as_float(sum.x);
  let b = opaque(as_float(term) + as_float(sum.y));
  let total = opaque(a + b);
  let a_larger = abs(a) >= abs(b);
  let error = select(a, b, a_larger) - opaque(total - select(b, a, a_larger));
  return vec2u(as_bits(total), select(0u, as_bits(error), is_finite(as_bits(total))));
}

// What rounding took from `product`, which is a * b.
fn product_error(a: f32, b: f32, product: f32) -> f32 {
## if fuses
  return fma(a, b, -product);
## else
  // Halves of 12 bits multiply exactly.
  let high = bitcast<vec2f>(bitcast<vec2u>(vec2f(a, b)) & vec2u(0xfffff000u));
  let low = vec2f(opaque(a - high.x), opaque(b - high.y));
  return opaque(opaque(high.x * high.y - product) + high.x * low.y) + low.x * b;
## endif
}

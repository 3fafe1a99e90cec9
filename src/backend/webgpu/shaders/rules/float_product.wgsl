// Float products of any length as (value, its error, low, high), which stands for
// (value + error) * 2^(low + 2^20 high). With the exponent apart, only the result can overflow. The
// error term is there because factors near 1 round with a bias, which reaches several percent over
// 2^27 of them.
//
// A thread multiplies at most 64 mantissas, which cannot overflow, so it normalizes only its total.
// Scaling by a power of two is exact, so the bits do not depend on where that happens.
## include "rules/split_float"

const LOW_BITS = 20u;

fn identity() -> Acc { return Acc(ONE, 0u, 0u, 0u); }
fn neutral() -> Item { return ONE; }

fn acc_of(parts: Split) -> Acc { return Acc(parts.mantissa, 0u, bitcast<u32>(parts.exponent), 0u); }
fn lift(item: Item) -> Acc { return acc_of(split(item)); }

// What rounding took from `product`, which is a * b.
fn product_error(a: f32, b: f32, product: f32) -> f32 {
## if fuses
  return fma(a, b, -product);
## else
  // Halves of 12 bits multiply exactly.
  let high = bitcast<vec2f>(bitcast<vec2u>(vec2f(a, b)) & vec2u(0xfffff000u));
  let low = vec2f(opaque(a - high.x), opaque(b - high.y));
  let most = opaque(opaque(high.x * high.y - product) + high.x * low.y);
  return multiply_add(low.x, b, most);
## endif
}

fn combine_in_thread(a: Acc, b: Acc) -> Acc {
  let x = bitcast<vec2f>(a.xy);
  let y = bitcast<vec2f>(b.xy);
  let product = as_float(device_multiply(a.x, b.x));
  let error = multiply_add(x.y, y.x, multiply_add(x.x, y.y, product_error(x.x, y.x, product)));
  return Acc(as_bits(product), as_bits(error), a.zw + b.zw);
}

// For two single factors, which have no error yet.
fn pair_total(a: Acc, b: Acc) -> Acc {
  let product = device_multiply(a.x, b.x);
## if type == "float16"
  // Two float16 values multiply exactly.
  return Acc(product, 0u, a.zw + b.zw);
## else
  let error = product_error(as_float(a.x), as_float(b.x), as_float(product));
  return Acc(product, as_bits(error), a.zw + b.zw);
## endif
}

// Brings the value back to ±[1, 2), and `low` to below 2^20.
fn normalize_total(acc: Acc) -> Acc {
  let parts = split_normal(acc.x);
  let error = as_bits(as_float(acc.y) * as_float(power_of_two(-parts.exponent)));
  let low = bitcast<i32>(acc.z) + parts.exponent;
  return Acc(parts.mantissa, select(0u, error, is_normal(acc.x)),
             bitcast<u32>(low) % (1u << LOW_BITS), acc.w + bitcast<u32>(low >> LOW_BITS));
}

// The error moves into the value once it passes 2^-16 of it, which takes more than 64 factors.
fn combine(a: Acc, b: Acc) -> Acc {
  let acc = normalize_total(combine_in_thread(a, b));
  let x = bitcast<vec2f>(acc.xy);
  let sum = opaque(x.x + x.y);
  let folded = Acc(as_bits(sum), as_bits(x.y - opaque(sum - x.x)), acc.zw);
  return select(normalize_total(folded), acc, is_below(acc.y, -16));
}

fn corrected(acc: Acc) -> u32 {
  return select(acc.x, as_bits(as_float(acc.x) + as_float(acc.y)), is_normal(acc.y));
}

// A scan's prefix meets one total for each bit of its position. So few need no error term.
fn extend(prefix: Acc, total: Acc) -> Acc {
  return Acc(device_multiply(prefix.x, corrected(total)), 0u, prefix.zw + total.zw);
}

fn exponent_apart(acc: Acc) -> i32 {
  return bitcast<i32>(acc.z) + clamp(bitcast<i32>(acc.w), -256, 256) * (1i << LOW_BITS);
}

fn finish(acc: Acc) -> Result { return scaled(corrected(acc), exponent_apart(acc)); }

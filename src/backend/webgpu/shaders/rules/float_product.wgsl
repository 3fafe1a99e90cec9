## if exact
// Float products, rounded at each step as a plain loop rounds them.

fn identity() -> Acc { return ONE; }
fn neutral() -> Item { return ONE; }
fn lift(item: Item) -> Acc { return item; }
fn combine(a: Acc, b: Acc) -> Acc { return multiply(a, b); }
fn finish(acc: Acc) -> Bits { return acc; }
## else
// Float products as (mantissa, its error, a 64-bit exponent). With the exponent apart, only the
// result can overflow. The error term is there because factors near 1 round with a bias, which
// reaches several percent over 2^27 of them. A mantissa may drift to 2^±30 before it is brought
// back to ±[1, 2); or it is 0, infinite or NaN.

fn identity() -> Acc { return Acc(ONE, 0u, 0u, 0u); }
fn neutral() -> Item { return ONE; }

fn mantissa_of(bits: u32) -> u32 { return (bits & ~INFINITY) | ONE; }

// This and `scaled` have no branches, since they are inlined deep within other branches.
fn lift(item: Item) -> Acc {
  let tiny = exponent_of(item) == 0u;
  let normal = select(item, as_bits(f32(item & ~SIGN)) | (item & SIGN), tiny);
  let exponent = exponent_of(normal) - select(127u, 127u + 149u, tiny);
  return Acc(select(item, mantissa_of(normal), is_within(normal, -126, 128)), 0u, extend64(exponent));
}

fn times(a: vec2f, factor: f32) -> vec2f {
  let product = opaque(a.x * factor);
  return vec2f(product, fma(a.y, factor, product_error(a.x, factor, product)));
}

fn normalised(value: vec2f, exponent: vec2u) -> Acc {
  let ordinary = is_within(as_bits(value.x), -126, 128);
  let sum = as_bits(value.x + value.y) ^ p.zero;
  let error = (value.y - opaque(as_float(sum) - value.x)) * as_float(0x7f000000u - (sum & INFINITY));
  return Acc(select(as_bits(value.x), mantissa_of(sum), ordinary), select(0u, as_bits(error), ordinary),
             add64(exponent, extend64(exponent_of(sum) - 127u)));
}

## if exists("mode")
// The tiles of a scan wait on chains of these, so the error stays apart until a total is `settled`.
fn combine(a: Acc, b: Acc) -> Acc {
  let x = bitcast<vec2f>(a.xy);
  let y = bitcast<vec2f>(b.xy);
  let product = opaque(x.x * y.x);
  let error = fma(x.y, y.x + y.y, fma(x.x, y.y, product_error(x.x, y.x, product)));
  let bits = as_bits(product);
  return Acc(select(bits, mantissa_of(bits), is_within(bits, -126, 128)),
             as_bits(error * as_float(0x7f000000u - (bits & INFINITY))),
             add64(add64(a.zw, b.zw), extend64(exponent_of(bits) - 127u)));
}

fn settled(acc: Acc) -> Acc { return normalised(bitcast<vec2f>(acc.xy), acc.zw); }
## else
fn combine(a: Acc, b: Acc) -> Acc {
  let product = times(bitcast<vec2f>(a.xy), as_float(b.x));
  return normalised(vec2f(product.x, fma(as_float(a.x), as_float(b.y), product.y)), add64(a.zw, b.zw));
}
## endif

// Multiplies first and checks afterwards: an overflow stays infinite, and `least` shows an underflow.
fn advance4(acc: Acc, a: Item, b: Item, c: Item, d: Item) -> Acc {
  let f = bitcast<vec4f>(vec4u(a, b, c, d));
## if type == "float16"
  // Two float16 values multiply exactly, and stay within 2^±48.
  var product = times(times(bitcast<vec2f>(acc.xy), f.x * f.y), f.z * f.w);
  let least = 1.0;
## else
  let one = times(bitcast<vec2f>(acc.xy), f.x);
  let two = times(one, f.y);
  let three = times(two, f.z);
  var product = times(three, f.w);
  var least = min(min(abs(one.x), abs(two.x)), abs(three.x));
## if not fuses
  least = min(least, min(min(abs(f.x), abs(f.y)), min(abs(f.z), abs(f.w))));
## endif
## endif
  let sound = least >= 0x1p-90f;
  if sound & is_within(as_bits(product.x), -30, 30) { return Acc(bitcast<vec2u>(product), acc.zw); }

  var exponent = acc.zw;
  if !(sound & is_within(as_bits(product.x), -90, 120)) & (acc.x * 2u != 0u) {
    product = bitcast<vec2f>(acc.xy);
    // A true loop, since scans unroll dozens of these.
    var factors = vec4u(a, b, c, d);
    for (var i = p.zero; i < 4u; i++) {
      let split = lift(factors.x);
      product = times(product, as_float(split.x));
      exponent = add64(exponent, split.zw);
      factors = factors.yzwx;
    }
  }
  return normalised(product, exponent);
}

fn advance(acc: Acc, item: Item) -> Acc {
  let product = times(bitcast<vec2f>(acc.xy), as_float(item));
  if is_within(as_bits(product.x), -30, 30) { return Acc(bitcast<vec2u>(product), acc.zw); }
  return combine(acc, lift(item));
}

fn rounded_mantissa(acc: Acc) -> u32 {
  return select(acc.x, as_bits(as_float(acc.x) + as_float(acc.y)), is_within(acc.x, -126, 128));
}

// Far enough out that no thread's factors bring it back.
fn clamped_exponent(acc: Acc) -> i32 {
  const FAR = 1i << 20u;
  return select(select(FAR, -FAR, sign_word(acc.w) != 0u), clamp(bitcast<i32>(acc.z), -FAR, FAR),
                acc.w == sign_word(acc.z));
}

fn scaled(mantissa: u32, exponent: i32) -> Bits {
  let field = i32(exponent_of(mantissa)) + exponent;
  let normal = select(INFINITY, (mantissa & ~SIGN) + (bitcast<u32>(exponent) << 23u), field < 255);
  let subnormal = shift_right_to_even(significand_of(mantissa), u32(clamp(1 - field, 1, 25)));
  return select(mantissa, (mantissa & SIGN) | select(subnormal, normal, field > 0), is_within(mantissa, -126, 128));
}

fn finish(acc: Acc) -> Bits { return scaled(rounded_mantissa(acc), clamped_exponent(acc)); }
## endif

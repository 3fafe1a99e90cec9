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
// reaches several percent over 2^27 of them. A mantissa is in ±[1, 2), or 0, infinite or NaN.

fn identity() -> Acc { return Acc(ONE, 0u, 0u, 0u); }
fn neutral() -> Item { return ONE; }

fn mantissa_of(bits: u32) -> u32 { return (bits & ~INFINITY) | ONE; }

fn lift(item: Item) -> Acc {
  var normal = item;
  var exponent = exponent_of(item) - 127u;
  if !is_within(item, -126, 128) {
    if !is_finite(item) || item * 2u == 0u { return Acc(item, 0u, 0u, 0u); }
    normal = as_bits(f32(item & ~SIGN)) | (item & SIGN);
    exponent = exponent_of(normal) - 127u - 149u;
  }
  return Acc(mantissa_of(normal), 0u, extend64(exponent));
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

fn combine(a: Acc, b: Acc) -> Acc {
  let product = times(bitcast<vec2f>(a.xy), as_float(b.x));
  return normalised(vec2f(product.x, fma(as_float(a.x), as_float(b.y), product.y)), add64(a.zw, b.zw));
}

fn advance4(acc: Acc, a: Item, b: Item, c: Item, d: Item) -> Acc {
  var factors = vec4u(a, b, c, d);
  var exponent = acc.zw;
## if type != "float16"
  // Four factors within 2^±24, as float16 ones always are, stay in range as they are.
  let distance = factors * 2u - vec4u(103u << 24u);
  if max(max(distance.x, distance.y), max(distance.z, distance.w)) >= 48u << 24u {
## for i in range(4)
    let split{{ i }} = lift(factors[{{ i }}]);
## endfor
    factors = vec4u(split0.x, split1.x, split2.x, split3.x);
    exponent = add64(exponent, extend64(split0.z + split1.z + split2.z + split3.z));
  }
## endif
  let f = bitcast<vec4f>(factors);
  let start = bitcast<vec2f>(acc.xy);
## if bits == 16
  // Two 16-bit floats multiply exactly.
  return normalised(times(times(start, opaque(f.x * f.y)), opaque(f.z * f.w)), exponent);
## else
  return normalised(times(times(times(times(start, f.x), f.y), f.z), f.w), exponent);
## endif
}

fn finish(acc: Acc) -> Bits {
  if exponent_of(acc.x) != 127u { return acc.x; }
  let near = acc.w == sign_word(acc.z);
  if near && acc.z + 126u < 254u { return acc.x + (acc.z << 23u); }
  let far = select(500, -500, sign_word(acc.w) != 0u);
  let exponent = select(far, clamp(bitcast<i32>(acc.z), -500, 500), near);
  return round_float(acc.x & SIGN, significand_of(acc.x), exponent - 23);
}
## endif

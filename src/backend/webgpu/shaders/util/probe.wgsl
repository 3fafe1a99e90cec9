// Differential test of the device's arithmetic against common/soft_float. A thread holds one
// float16 and one pair of float32 values, made from its number. It reads nothing, and sets a bit of
// `faults[0]` for each kind of difference: 1, sums or products round otherwise; 2, fma is not
// fused; 4, float16 converts otherwise; 8, infinities and NaNs behave otherwise. WGSL does not
// promise those, and Metal compiles with fast math.
## include "common/int64"
## include "common/soft_float"

fn scramble(x: u32) -> u32 {
  let a = (x ^ (x >> 16u)) * 0x9e3779b1u;
  return (a ^ (a >> 15u)) * 0x85ebca77u;
}

fn differ(a: u32, b: u32) -> bool { return a != b && !(is_nan(a) && is_nan(b)); }

fn kernel(group: u32, thread: u32) {
  let i = group * THREADS + thread;  // Every float16.
  // Neighbouring exponents, and short significands half the time, make ties common.
  let keep = select(0x81ffffffu, 0x81fff800u, i % 2u == 0u);
  let a = (scramble(i) & keep) | 0x3e000000u;
  let b = (scramble(~i) & keep) | 0x3e000000u;
  let rounds_otherwise = as_bits(as_float(a) + as_float(b)) != soft_add(a, b) ||
                         as_bits(as_float(a) * as_float(b)) != soft_multiply(a, b);

  // (1 + e)(1 - e) rounds to 1, and only a fused operation sees the -e^2.
  let e = f32(i % 256u + 1u) * 0x1p-23f;
  let unfused = fma(opaque(1.0 + e), opaque(1.0 - e), -opaque(1.0)) != -opaque(e * e);

  let wide = soft_from_half(i);
  var converts_otherwise = differ(as_bits(unpack2x16float(i).x), wide);
  let next = soft_from_half(i + 1u);
  let midpoint = as_bits(0.5 * as_float(wide) + 0.5 * as_float(next));
  let tie = select(wide + 0x1000u, midpoint, is_finite(next));
  var samples = array(wide, tie - 1u, tie, tie + 1u, scramble(i));
  for (var k = 0u; k < 5u; k++) {
    let native = pack2x16float(vec2f(as_float(samples[k]), 0.0));
    converts_otherwise |= differ(soft_from_half(native), soft_from_half(soft_to_half(samples[k])));
  }

  // Every pair of these, which takes in overflow, inf - inf and 0 * inf.
  var specials = array(0u, ONE, INFINITY - 1u, INFINITY, NAN);
  let x = specials[i % 5u] | (i << 31u);
  let y = specials[i / 5u % 5u] | ((i / 2u) << 31u);
  let loses_specials = differ(as_bits(as_float(x) + as_float(y)), soft_add(x, y)) |
                       differ(as_bits(fma(as_float(x), opaque(1.0), as_float(y))), soft_add(x, y)) |
                       differ(as_bits(as_float(x) * as_float(y)), soft_multiply(x, y));

  let found = u32(rounds_otherwise) | (u32(unfused) << 1u) | (u32(converts_otherwise) << 2u) |
              (u32(loses_specials) << 3u);
  if found != 0u { atomicOr(&faults[0], found); }
}

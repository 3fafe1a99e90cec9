// scan/blocks for float products. A few dozen steps need neither an error term nor a wide exponent.

struct Running {
  mantissa: u32,  // Of ±[1, 2), or 0, infinite or NaN.
  exponent: i32,
}

fn renormalised(value: u32, exponent: i32) -> Running {
  return Running(select(value, mantissa_of(value), is_within(value, -126, 128)),
                 exponent + i32(exponent_of(value)) - 127);
}

fn running_from(start: Acc) -> Running {
  return renormalised(rounded_mantissa(start), clamped_exponent(start));
}

fn power_of_two(exponent: i32) -> f32 { return as_float(u32(exponent + 127) << 23u); }

// For magnitudes within 2^±96. Each half of the factor is a normal number.
fn times_power_of_two(values: vec4f, exponent: i32) -> vec4f {
  let e = clamp(exponent, -250, 250);
  let halfway = bitcast<vec4u>(values * power_of_two(e >> 1u)) ^ vec4u(p.zero);
  return bitcast<vec4f>(halfway) * power_of_two(e - (e >> 1u));
}

// Multiplies plainly, and checks afterwards that nothing left the range or was flushed.
fn scan_block(running: Running, a: Item, b: Item, c: Item, d: Item) -> Block {
  let after0 = as_float(running.mantissa);
  let after1 = after0 * as_float(a);
  let after2 = after1 * as_float(b);
  let after3 = after2 * as_float(c);
  let after4 = after3 * as_float(d);
  let least = min(min({% if exclusive %}min(1.0, abs(after1)){% else %}abs(after1){% endif %}, abs(after2)), min(abs(after3), abs(after4)));
  let most = max(max({% if exclusive %}max(2.0, abs(after1)){% else %}abs(after1){% endif %}, abs(after2)), max(abs(after3), abs(after4)));
  if ((least >= 0x1p-96f) & (most <= 0x1p96f) & is_finite(as_bits(after4))) | (running.mantissa * 2u == 0u) {
    let shown = {% if exclusive %}vec4f(after0, after1, after2, after3){% else %}vec4f(after1, after2, after3, after4){% endif %};
    var results = bitcast<vec4u>(times_power_of_two(shown, running.exponent));
    let all_normal = running.exponent + i32(exponent_of(as_bits(least))) > 0;
    let all_vanish = running.exponent + i32(exponent_of(as_bits(most))) < -24;
    if !(all_normal | all_vanish) {
      // The bits of a subnormal number count its multiples of 2^-149.
      let units = times_power_of_two(abs(shown), running.exponent + 149);
      results = select(results, (bitcast<vec4u>(shown) & vec4u(SIGN)) | vec4u(round(units)), units < vec4f(0x1p23f));
    }
    return Block(array(results.x, results.y, results.z, results.w), renormalised(as_bits(after4), running.exponent));
  }

  // Items shift out as results shift in, so that this rare path is compiled once, not four times.
  var queue = vec4u(a, b, c, d);
  var after = running;
  for (var i = p.zero; i < 4u; i++) {
    let before = after;
    let factor = lift(queue.x);
    after = renormalised(as_bits(as_float(before.mantissa) * as_float(factor.x)),
                         before.exponent + bitcast<i32>(factor.z));
    let shown = {% if exclusive %}before{% else %}after{% endif %};
    queue = vec4u(queue.yzw, scaled(shown.mantissa, shown.exponent));
  }
  return Block(array(queue.x, queue.y, queue.z, queue.w), after);
}

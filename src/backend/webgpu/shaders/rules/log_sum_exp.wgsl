// A sum of exponentials as (k, s), meaning 4^k * s. k is a whole number, so rescaling is exact; the
// base is 4 so that k fits a float32 for every input.

const GREATEST = 0x7f7fffffu;
const LOG4_E = 0.72134752044448170368;

fn identity() -> Acc { return Acc(SIGN | GREATEST, 0u); }
fn neutral() -> Item { return SIGN | INFINITY; }

fn lift(item: Item) -> Acc {
  if item == neutral() { return identity(); }
  if !is_finite(item) { return Acc(GREATEST, item); }
  let power = opaque(as_float(item) * LOG4_E);
  return bitcast<Acc>(vec2f(ceil(power), exp2(2.0 * opaque(power - ceil(power)))));
}

// What a sum at k = `old` is multiplied by, to stand at `k`.
fn rescaling(old: u32, k: f32) -> f32 {
  let steps = u32(min(opaque(0.25 * k - 0.25 * as_float(old)), 16.0) * 8.0);
  return as_float((127u - min(steps, 127u)) << 23u);
}

fn combine(a: Acc, b: Acc) -> Acc {
  let k = max(as_float(a.x), as_float(b.x));
  return bitcast<Acc>(vec2f(k, as_float(a.y) * rescaling(a.x, k) + as_float(b.y) * rescaling(b.x, k)));
}

fn advance4(acc: Acc, a: Item, b: Item, c: Item, d: Item) -> Acc {
  if max(max(a * 2u, b * 2u), max(c * 2u, d * 2u)) >= INFINITY * 2u {
    // A true loop, since reductions unroll dozens of these.
    var items = vec4u(a, b, c, d);
    var sum = identity();
    for (var i = p.zero; i < 4u; i++) {
      sum = combine(sum, lift(items.x));
      items = items.yzwx;
    }
    return combine(acc, sum);
  }
  let scaled = bitcast<vec4f>(vec4u(a, b, c, d)) * LOG4_E;
  let powers = bitcast<vec4f>(bitcast<vec4u>(scaled) ^ vec4u(p.zero));
  let k = max(as_float(acc.x), ceil(max(max(powers.x, powers.y), max(powers.z, powers.w))));
  let terms = exp2(2.0 * max(powers - k, vec4f(-100.0)));
  let sum = (terms.x + terms.y) + (terms.z + terms.w);
  return bitcast<Acc>(vec2f(k, as_float(acc.y) * rescaling(acc.x, k) + sum));
}

fn carry_of(acc: Acc) -> Carry { return Carry(acc, 0u, 0u); }
fn total(carry: Carry) -> Acc { return carry.xy; }

fn absorb(carry: Carry, acc: Acc) -> Carry {
  let k = max(as_float(carry.x), as_float(acc.x));
  let sum = bitcast<vec2u>(bitcast<vec2f>(carry.yz) * rescaling(carry.x, k));
  return Carry(as_bits(k), add_compensated(sum, as_bits(as_float(acc.y) * rescaling(acc.x, k))), 0u);
}

fn finish(acc: Acc) -> Bits {
  if !is_finite(acc.y) { return acc.y; }
  if acc.y == 0u { return neutral(); }
  let limit = as_float(GREATEST);
  return as_bits(clamp(as_float(acc.x) * log(4.0), -limit, limit) + log(as_float(acc.y)));
}

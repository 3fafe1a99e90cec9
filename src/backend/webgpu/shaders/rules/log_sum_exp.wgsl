// A sum of exponentials as (m, s), which stands for exp(m) * s, where m is the greatest item: the
// online normalizer of softmax. m stays finite, and an infinity or a NaN shows in s.

const GREATEST = 0x7f7fffffu;

fn identity() -> Acc { return Acc(SIGN | GREATEST, 0u); }
fn neutral() -> Item { return SIGN | INFINITY; }

fn lift(item: Item) -> Acc {
  let special = select(Acc(GREATEST, item), identity(), item == neutral());
  return select(special, Acc(item, ONE), is_finite(item));
}

fn combine(a: Acc, b: Acc) -> Acc {
  let a_is_greater = as_float(a.x) >= as_float(b.x);
  let greater = select(b, a, a_is_greater);
  let lesser = select(a.y, b.y, a_is_greater);
## if keeps_specials
  let weight = exp2(abs(as_float(a.x) - as_float(b.x)) * (-1.0 / log(2.0)));
## else
  if !is_finite(a.y) || !is_finite(b.y) { return Acc(greater.x, soft_add(a.y, b.y)); }
  // The difference of the halves cannot overflow.
  let half_gap = opaque(0.5 * as_float(a.x) - 0.5 * as_float(b.x));
  let weight = exp2(min(abs(half_gap), 100.0) * (-2.0 / log(2.0)));
## endif
  return Acc(greater.x, as_bits(multiply_add(as_float(lesser), weight, as_float(greater.y))));
}

fn finish(acc: Acc) -> Result {
  let usual = as_bits(as_float(acc.x) + opaque(log(as_float(acc.y))));
  return select(select(acc.y, usual, is_finite(acc.y)), neutral(), acc.y == 0u);
}

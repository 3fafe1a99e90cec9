// Float sums, with whatever the operator applies before and after.

fn identity() -> Acc { return SIGN; }
fn neutral() -> Item { return SIGN; }
fn combine(a: Acc, b: Acc) -> Acc { return add(a, b); }

fn lift(item: Item) -> Acc {
## if term == "value"
  return item;
## else if term == "magnitude"
  return item & ~SIGN;
## else if term == "square"
  return multiply(item, item);
## endif
}

## if compensated
fn advance4(acc: Acc, a: Item, b: Item, c: Item, d: Item) -> Acc {
  return add(acc, add(add(lift(a), lift(b)), add(lift(c), lift(d))));
}

fn carry_of(acc: Acc) -> Carry { return Carry(acc, 0u); }
fn total(carry: Carry) -> Acc { return carry.x; }
fn absorb(carry: Carry, acc: Acc) -> Carry { return add_compensated(carry, acc); }
## endif

fn finish(acc: Acc) -> Bits {
## if finish == "divide_by_count"
## if fuses and rounds_to_even
  // A quotient by a small integer lies far from any tie, so one correction rounds it right.
  if as_float(p.divisor) <= 4096.0 && is_within(acc, -80, 127) {
    let guess = opaque(as_float(acc) * as_float(p.reciprocal));
    let remainder = opaque(fma(-guess, as_float(p.divisor), as_float(acc)));
    return as_bits(fma(remainder, as_float(p.reciprocal), guess));
  }
## endif
  return soft_divide(acc, p.divisor);
## else if finish == "square_root"
  if !is_finite(acc) || acc * 2u == 0u { return acc; }
  let tiny = exponent_of(acc) == 0u;
  return as_bits(select(sqrt(as_float(acc)), sqrt(f32(acc * 2u)) * 0x1p-75f, tiny));
## else if finish == "logarithm"
  if acc * 2u == 0u { return SIGN | INFINITY; }
  if acc >= INFINITY { return select(NAN, INFINITY, acc == INFINITY); }
  let tiny = exponent_of(acc) == 0u;
  return as_bits(select(log(as_float(acc)), log(f32(acc)) - 149.0 * log(2.0), tiny));
## else if finish == "none"
  return acc;
## endif
}

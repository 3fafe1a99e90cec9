// Float products from left to right, each step rounded as the plain loop rounds it.

fn neutral() -> Item { return ONE; }

## if serial
fn identity() -> Acc { return ONE; }
fn lift(item: Item) -> Acc { return item; }
fn combine(a: Acc, b: Acc) -> Acc { return multiply(a, b); }
fn finish(acc: Acc) -> Result { return acc; }
## else
// The product is (value, exponent), and its value is never subnormal. The exponent stays 0 until a
// step leaves the normal range, so most products cost what the plain loop does.
## include "rules/split_float"

fn identity() -> Acc { return Acc(ONE, 0u); }
fn lift(item: Item) -> Acc { return advance(identity(), item); }
fn combine(a: Acc, b: Acc) -> Acc { return advance(Acc(a.x, a.y + b.y), b.x); }

fn advance(acc: Acc, item: Item) -> Acc {
## if rounds_to_even
  let plain = as_bits(as_float(acc.x) * as_float(item)) ^ p.zero;
  if is_within(plain, -125, 127) { return Acc(plain, acc.y); }
## endif
  let a = split_normal(acc.x);
  let b = split(item);
## if rounds_to_even
  let product = as_bits(as_float(a.mantissa) * as_float(b.mantissa)) ^ p.zero;
## else
  let product = soft_multiply(a.mantissa, b.mantissa);
## endif
  return Acc(product, acc.y + bitcast<u32>(a.exponent + b.exponent));
}

fn finish(acc: Acc) -> Result {
  if acc.y == 0u { return acc.x; }
  return scaled(acc.x, bitcast<i32>(acc.y));
}
## endif

// The map h -> a * h + b, as (a, b). Maps compose, and a state is the map that ignores its input.

alias Item = vec2u;

fn identity() -> Acc { return Acc(ONE, SIGN); }
fn neutral() -> Item { return identity(); }
fn finish(acc: Acc) -> Result { return acc.y; }

## if exact
// The plain loop. It always starts from a state, so the total's `a` stays 0.
fn lift(item: Item) -> Acc { return item; }
fn seed(value: Bits) -> Acc { return Acc(0u, value); }
fn combine(a: Acc, b: Acc) -> Acc { return Acc(0u, add(multiply(b.x, a.y), b.y)); }
## else
// A step is in range if |a| <= 1 and |b| <= 2^64. No grouping of such steps can overflow. A total
// that includes any other step has this for its `a`, and its `b` means nothing.
const OUT_OF_RANGE = 0x40000000u;

fn is_out_of_range(acc: Acc) -> bool { return acc.x == OUT_OF_RANGE; }

fn lift(item: Item) -> Acc {
  let in_range = ((item.x & ~SIGN) <= ONE) & ((item.y & ~SIGN) <= power_of_two(64));
  return Acc(select(OUT_OF_RANGE, item.x, in_range), item.y);
}

fn seed(value: Bits) -> Acc { return lift(Item(0u, value)); }

fn combine(a: Acc, b: Acc) -> Acc {
  let slope = as_bits(as_float(a.x) * as_float(b.x));
  return Acc(select(slope, OUT_OF_RANGE, is_out_of_range(a) | is_out_of_range(b)),
             as_bits(multiply_add(as_float(b.x), as_float(a.y), as_float(b.y))));
}
## endif

// The map h -> a * h + b, as (a, b). Maps compose, and a state is the map that ignores its input.

alias Item = vec2u;

fn identity() -> Acc { return Acc(ONE, SIGN); }
fn neutral() -> Item { return identity(); }
fn lift(item: Item) -> Acc { return item; }
fn seed(value: Bits) -> Acc { return Acc(0u, value); }
fn finish(acc: Acc) -> Bits { return acc.y; }

fn combine(a: Acc, b: Acc) -> Acc {
  return Acc(as_bits(as_float(a.x) * as_float(b.x)), add(multiply(b.x, a.y), b.y));
}

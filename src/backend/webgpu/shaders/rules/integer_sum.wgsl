// Integer sums for reductions: exact in 64 or 128 bits, as the sequence's length needs, then
// clamped.
## include "rules/clamp"
## include "rules/int128"

fn identity() -> Acc { return Acc(); }
fn neutral() -> Item { return Item(); }

fn lift(item: Item) -> Acc {
  var high = 0u;
## if term == "magnitude"
  let term = magnitude_of(item);
## else if term == "square"
  // One square beyond the type's range already decides the result.
  let root = magnitude_of(item);
## if value_bits == 64
  let term = select(full_product(root.x, root.x), vec2u(NONE), root.y != 0u);
## else
  let term = vec2u(select(root.x * root.x, NONE, root.x > 0xffffu), 0u);
## endif
## else if term == "value"
  let term = widened(item);
## if signed
  high = sign_word(term.y);
## endif
## endif
  return {% if acc_words == 2 %}term{% else %}Acc(term, high, high){% endif %};
}

fn combine(a: Acc, b: Acc) -> Acc {
  return {% if acc_words == 2 %}add64(a, b){% else %}add128(a, b){% endif %};
}

fn finish(acc: Acc) -> Result {
  let sum = {% if acc_words == 2 %}vec4u(acc, vec2u(sign_word(acc.y))){% else %}acc{% endif %};
  let negative = sign_word(sum.w) != 0u;
  let magnitude = select(sum, negated128(sum), negative);
## if finish == "divide_by_count" and own_count
  return clamped(negative, divided(magnitude, vec2u(item_count, 0u)), false);
## else if finish == "divide_by_count"
  return clamped(negative, divided(magnitude, vec2u(p.count_low, p.count_high)), false);
## else if finish == "none"
  return clamped(negative, magnitude.xy, (magnitude.z | magnitude.w) != 0u);
## endif
}

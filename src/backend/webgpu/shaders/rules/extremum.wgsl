// Min and max, as the greatest of keys.
## include "rules/keys"

fn identity() -> Acc { return Acc(); }
fn lift(item: Item) -> Acc { return key_of(item); }

// The identity may lie beyond the keys of the type, so it finishes as the neutral element.
## if float
fn neutral() -> Item { return INFINITY | (SIGN & ~FLIP); }

fn finish(acc: Acc) -> Result {
  let key = max(acc, lift(neutral())) ^ FLIP;
  return select(key ^ (~sign_word(key) | SIGN), NAN, acc == NONE);
}
## else if bits < 32
## if type == "bool"
const GREATEST = 1u;
## else
const GREATEST = NONE >> (32u - {{ bits }}u + u32({{ signed }}));
## endif

fn neutral() -> Item { return select(select(0u, ~GREATEST, {{ signed }}), GREATEST, FLIP != 0u); }
fn finish(acc: Acc) -> Result { return max(acc, lift(neutral())) ^ TO_KEY; }
## else
fn neutral() -> Item { return TO_KEY; }
fn finish(acc: Acc) -> Result { return acc ^ TO_KEY; }
## endif

fn combine(a: Acc, b: Acc) -> Acc {
  return {% if value_bits == 64 %}select(a, b, less64(a, b)){% else %}max(a, b){% endif %};
}

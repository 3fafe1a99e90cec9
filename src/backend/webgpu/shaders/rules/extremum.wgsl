// Min and max, as the greatest of unsigned keys. The order puts -0 below +0, and NaN above all.

const FLIP = {% if combine == "min" %}NONE{% else %}0u{% endif %};

fn identity() -> Acc { return Acc(); }

## if float
fn neutral() -> Item { return INFINITY | (SIGN & ~FLIP); }

fn lift(item: Item) -> Acc {
  return select(item ^ (sign_word(item) | SIGN) ^ FLIP, NONE, is_nan(item));
}

fn finish(acc: Acc) -> Result {
  let key = acc ^ FLIP;
  return select(key ^ (~sign_word(key) | SIGN), NAN, acc == NONE);
}
## else
const TOP = FLIP{% if signed %} ^ SIGN{% endif %};
const TO_KEY = {% if value_bits == 64 %}vec2u(FLIP, TOP){% else %}TOP{% endif %};

fn neutral() -> Item { return TO_KEY; }
fn lift(item: Item) -> Acc { return item ^ TO_KEY; }
fn finish(acc: Acc) -> Result { return acc ^ TO_KEY; }
## endif

fn combine(a: Acc, b: Acc) -> Acc {
  return {% if value_bits == 64 %}select(a, b, less64(a, b)){% else %}max(a, b){% endif %};
}

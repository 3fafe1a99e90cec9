// Elements as unsigned keys, of which the greatest stands for the minimum or the maximum. The order
// puts -0 below +0, and NaN above all.

const FLIP = {% if combine == "min" or combine == "argmin" %}NONE{% else %}0u{% endif %};

## if float
fn key_of(value: Bits) -> Bits {
  return select(value ^ (sign_word(value) | SIGN) ^ FLIP, NONE, is_nan(value));
}
## else
const TOP = FLIP{% if signed %} ^ SIGN{% endif %};
const TO_KEY = {% if value_bits == 64 %}vec2u(FLIP, TOP){% else %}TOP{% endif %};

fn key_of(value: Bits) -> Bits { return value ^ TO_KEY; }
## endif

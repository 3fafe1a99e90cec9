// Elements as they are stored, and as the values that rules see: the bits of a float32, or an
// integer extended to 32 or 64 bits. Both are `Bits`.
## include "common/int64"
## include "common/float"

alias Bits = {% if bits == 64 %}vec2u{% else %}u32{% endif %};

fn decode(stored: Bits) -> Bits {
## if type == "float16" and converts_halves
  return as_bits(unpack2x16float(stored).x);
## else if type == "float16"
  return soft_from_half(stored);
## else if type == "bfloat16"
  return stored << 16u;
## else if signed and bits < 32
  return bitcast<u32>(extractBits(bitcast<i32>(stored), 0u, {{ bits }}u));
## else
  return stored;
## endif
}

fn encode(value: Bits) -> Bits {
## if output_type == "float16" and converts_halves
  return pack2x16float(vec2f(as_float(value), 0.0));
## else if output_type == "float16"
  return soft_to_half(value);
## else if output_type == "bfloat16"
  return select(value + 0x7fffu + ((value >> 16u) & 1u), NAN, is_nan(value)) >> 16u;
## else
  return value;
## endif
}

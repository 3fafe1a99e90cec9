// Elements in their three forms. `Stored` is an element of the input. `Bits` is the value that a
// rule sees: the bits of a float32, or an integer extended to 32 or 64 bits. `Result` is an element
// of the output.
## include "common/int64"
## include "common/float"

alias Stored = {% if bits == 64 %}vec2u{% else %}u32{% endif %};
alias Bits = {% if value_bits == 64 %}vec2u{% else %}u32{% endif %};
alias Result = {% if output_bits == 64 %}vec2u{% else %}u32{% endif %};

fn decode(stored: Stored) -> Bits {
## if type == "float16" and converts_halves
  let value = as_bits(unpack2x16float(stored).x);
## else if type == "float16"
  let value = soft_from_half(stored);
## else if type == "bfloat16"
  let value = stored << 16u;
## else if type == "bool"
  let value = min(stored, 1u);
## else if signed and bits < 32
  let value = bitcast<u32>(extractBits(bitcast<i32>(stored), 0u, {{ bits }}u));
## else
  let value = stored;
## endif
## if value_bits == 64 and bits < 64
  return {% if signed %}extend64(value){% else %}vec2u(value, 0u){% endif %};
## else
  return value;
## endif
}

fn encode(value: Result) -> Result {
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

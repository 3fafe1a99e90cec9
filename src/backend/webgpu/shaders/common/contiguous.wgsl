// Reads a thread's SIZE elements where they are consecutive in memory. Each thread loads aligned
// vectors of its own, which the cache makes cheap. If its elements may start anywhere in a vector,
// it loads one more and shifts them into place in registers.

const VECTOR = {{ vector_words }}u * 32u / {{ bits }}u;  // Elements.
alias Words = array<u32, {{ loads }}u * {{ vector_words }}u>;

## if not aligned
// Moves the words down by `skip` bits, which is less than a vector.
fn shifted(loaded: Words, skip: u32) -> Words {
  var words = loaded;
## for distance in [2, 1]
## if distance < vector_words and 32 * distance >= bits
## for i in range(loads * vector_words - distance)
  words[{{ i }}] = select(words[{{ i }}], words[{{ i + distance }}],
                          (skip & {{ 32 * distance }}u) != 0u);
## endfor
## endif
## endfor
## if bits < 32
## for i in range(loads * vector_words - 1)
  words[{{ i }}] = (words[{{ i }}] >> (skip % 32u)) | ((words[{{ i + 1 }}] << 1u) << (~skip % 32u));
## endfor
## endif
  return words;
}
## endif

// In scan order, which runs against memory in a reversed scan.
fn elements_in(words: Words) -> Elements {
  return Elements(
## for step in range(items)
## for v in range(width)
## set at = step * width + v
## if input_reversed
## set at = (items - 1 - step) * width + v
## endif
## if bits == 64
    vec2u(words[{{ 2 * at }}], words[{{ 2 * at + 1 }}]),
## else if bits == 32
    words[{{ at }}],
## else
    extractBits(words[{{ at * bits }} / 32], {{ at * bits % 32 }}u, {{ bits }}u),
## endif
## endfor
## endfor
  );
}

## for name in inputs
// Elements outside the operand, even before its start, are read as something.
fn {{ name }}_elements(first: u32) -> Elements {
  var words: Words;
## for q in range(loads)
  let vector{{ q }} = {{ name }}_word(min((first & ~(VECTOR - 1u)) + {{ q }}u * VECTOR, p.last));
## for j in range(vector_words)
  words[{{ q * vector_words + j }}] = vector{{ q }}{% if vector_words > 1 %}[{{ j }}]{% endif %};
## endfor
## endfor
## if not aligned
  words = shifted(words, first % VECTOR * {{ bits }}u);
## endif
  return elements_in(words);
}
## endfor

fn load_contiguous(first: u32, channel: u32, step: u32) -> Items {
  return items_of(channel, step,
                  {% for name in inputs %}{{ name }}_elements(first), {% endfor %});
}

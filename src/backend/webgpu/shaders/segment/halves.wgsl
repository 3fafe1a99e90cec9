// Stores one column of 16-bit results as whole words, since a half takes two atomics. Where a
// thread's first result is the later half of a word, it takes the earlier half from the steps
// before it, and leaves its own last result to those after.

struct Neighbours {
  // The result before this thread's first, if it was left for this thread to store.
  previous: Result,
  has_previous: bool,
  has_next: bool,
}

// The kernel sets these before `store_items`.
var<private> neighbours: Neighbours;

fn word_of(earlier: Result, later: Result) -> u32 {
  return insertBits({% if output_reversed %}later, earlier{% else %}earlier, later{% endif %},
                    16u, 16u);
}

fn earlier_half(word: u32) -> Result { return word{% if output_reversed %} >> 16u{% endif %}; }

// The span has a bit for each unit.
fn store_unit(span: vec2u, unit: u32, word: u32) {
  if (span.y >> unit) % 2u == 1u { output_set_word(span.x + 2u * unit * p.output_stride, word); }
}

fn store_items(own: ThreadTile, results: Results, thread: u32) {
  let first = p.output_base + own.output_offset + own.step * p.output_stride;
  let is_skewed = own.steps > 0u && (first % 2u == 1u) != {{ output_reversed }};
  let words = Units(
## for k in range(units)
    select(word_of(results[{{ 2 * k }}], results[{{ 2 * k + 1 }}]),
           word_of({% if k == 0 %}neighbours.previous{% else %}results[{{ 2 * k - 1 }}]{% endif %},
                   results[{{ 2 * k }}]), is_skewed),
## endfor
  );
  let halves = own.steps + u32(is_skewed);
  var whole = extractBits(NONE, 0u, halves / 2u);
  if is_skewed && !neighbours.has_previous {
    output_set(first, results[0]);
    whole &= ~1u;
  }
  if halves % 2u == 1u && !neighbours.has_next {
    var last = results[ITEMS - 1u];
## for k in range(units)
    last = select(last, earlier_half(words[{{ k }}]), halves / 2u == {{ k }}u);
## endfor
    output_set(first + (own.steps - 1u) * p.output_stride, last);
  }
  store_units(vec2u(first, whole), words, thread);
}

// scan/strided for an odd number of 16-bit columns, two to a thread. Of any two neighbouring rows,
// one has the thread's pair in one word. In the other, the skewed row, it straddles two, and
// neighbouring threads trade halves through workgroup memory so that they can store whole words.

fn straddling(low: u32, high: u32) -> u32 { return (low >> 16u) | (high << 16u); }

## for name in inputs
fn {{ name }}_elements(first: u32, last_step: u32) -> Elements {
  let odd = first % 2u;
  var elements: Elements;
## for j in range(item_pairs)
  {
    let aligned = {{ name }}_word(first + min({{ 2 * j }}u + odd, last_step) * p.input_stride);
    let at = first + min({{ 2 * j + 1 }}u - odd, last_step) * p.input_stride;
    let skewed = straddling({{ name }}_word(at), {{ name }}_word((at & ~1u) + 2u));
    let rows = select(vec2u(aligned, skewed), vec2u(skewed, aligned), odd == 1u);
## for i in range(4)
    elements[{{ 4 * j + i }}] = extractBits(rows[{{ i }} / 2], {{ i % 2 * 16 }}u, 16u);
## endfor
  }
## endfor
  return elements;
}
## endfor

// The first elements of each thread's skewed rows, which the thread before it stores.
var<workgroup> traded: array<array<u32, THREADS>, (ITEMS + 3u) / 4u>;

// Each `columns` consecutive threads hold consecutive vectors.
fn store_strided(own: ThreadTile, results: Results, thread: u32, columns: u32) {
  let first = first_output(own);
  let odd = first % 2u;
## for j in range(item_pairs)
  let rows{{ j }} = vec2u(insertBits(results[{{ 4 * j }}], results[{{ 4 * j + 1 }}], 16u, 16u),
                          insertBits(results[{{ 4 * j + 2 }}], results[{{ 4 * j + 3 }}], 16u, 16u));
  let aligned{{ j }} = select(rows{{ j }}.x, rows{{ j }}.y, odd == 1u);
  let skewed{{ j }} = select(rows{{ j }}.y, rows{{ j }}.x, odd == 1u);
## if j % 2 == 1
  traded[{{ j }} / 2][thread] = insertBits(skewed{{ j - 1 }}, skewed{{ j }}, 16u, 16u);
## else if loop.is_last
  traded[{{ j }} / 2][thread] = skewed{{ j }};
## endif
## endfor
  workgroupBarrier();

  // The last vector of a row has one column.
  let is_pair = own.column + 1u < p.row_vectors;
  let across = thread % columns;
  let has_previous = across > 0u && own.column > 0u;
  let has_next = across + 1u < columns && is_pair;
  // Where the strip holds whole rows and an aligned one comes first, that one's last column shares
  // a word with the first of the skewed row after it.
  let wraps = odd == 0u && p.output_stride == p.inner && own.steps % 2u == 0u &&
              across >= own.column && across - own.column + p.row_vectors <= columns;
  let partner = select(thread - own.column, thread + 1u, is_pair) % THREADS;
  let aligned_at = first + odd * p.output_stride;
  let skewed_at = first + (1u - odd) * p.output_stride;
  let aligned_rows = (own.steps + 1u - odd) / 2u;
  let skewed_rows = (own.steps + odd) / 2u;
## for j in range(item_pairs)
  let down{{ j }} = {{ 2 * j }}u * p.output_stride;
  let next{{ j }} = traded[{{ j }} / 2][partner] >> {{ j % 2 * 16 }}u;
  if {{ j }}u < select(0u, aligned_rows, is_pair || wraps) {
    let joined = insertBits(aligned{{ j }}, next{{ j }}, 16u, 16u);
    output_set_word(aligned_at + down{{ j }}, select(joined, aligned{{ j }}, is_pair));
  }
  if {{ j }}u < select(0u, skewed_rows, has_next) {
    output_set_word(skewed_at + down{{ j }} + 1u, straddling(skewed{{ j }}, next{{ j }}));
  }
## endfor

  // At the edges, the rest of the word is another workgroup's, or another row's.
  if !has_previous && !wraps {
## for j in range(item_pairs)
    if {{ j }}u < skewed_rows { output_set(skewed_at + down{{ j }}, skewed{{ j }}); }
## endfor
  }
  if !has_next && !wraps {
    let edge = select(aligned_at, skewed_at + 1u, is_pair);
## for j in range(item_pairs)
    if {{ j }}u < select(aligned_rows, skewed_rows, is_pair) {
      output_set(edge + down{{ j }}, select(aligned{{ j }}, skewed{{ j }} >> 16u, is_pair));
    }
## endfor
  }
}

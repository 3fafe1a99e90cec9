// scan/rows for an odd number of 16-bit columns, two to a thread. Of any two neighbouring rows, one
// has the thread's pair in one word. In the other, the skewed row, it straddles two.

fn straddling(low: u32, high: u32) -> u32 { return (low >> 16u) | (high << 16u); }

fn read_rows(source: u32, steps: u32) -> array<Row, ROWS> {
  let odd = source % 2u;
  let last = max(steps, 1u) - 1u;
## for j in range(row_pairs)
  let aligned{{ j }} = source + min({{ 2 * j }}u + odd, last) * p.input_stride;
  let skewed{{ j }} = source + min({{ 2 * j + 1 }}u - odd, last) * p.input_stride;
## for name in inputs
  let {{ name }}{{ j }} = vec3u({{ name }}_word(aligned{{ j }}), {{ name }}_word(skewed{{ j }}), {{ name }}_word((skewed{{ j }} & ~1u) + 2u));
## endfor
## endfor
  return array(
## for j in range(row_pairs)
## for parity in range(2)
    Row({% for name in inputs %}select(straddling({{ name }}{{ j }}.y, {{ name }}{{ j }}.z), {{ name }}{{ j }}.x, odd == {{ parity }}u), {% endfor %}),
## endfor
## endfor
  );
}

// The first elements of each thread's skewed rows, which the thread before it stores.
var<workgroup> handed: array<array<u32, THREADS>, (ROWS + 3u) / 4u>;

// `neighbours` says whether the threads before and after this one hold the columns next to its own.
fn write_rows(destination: u32, steps: u32, results: Results, thread: u32, vector: u32, neighbours: vec2<bool>) {
  let odd = destination % 2u;
## for j in range(row_pairs)
  let words{{ j }} = vec2u({% for parity in range(2) %}(results[{{ 2 * j + parity }}][0] & 0xffffu) | (results[{{ 2 * j + parity }}][1] << 16u), {% endfor %});
  let skewed{{ j }} = select(words{{ j }}.y, words{{ j }}.x, odd == 1u);
## if j % 2 == 1
  handed[{{ j }} / 2][thread] = (skewed{{ j - 1 }} & 0xffffu) | (skewed{{ j }} << 16u);
## else if loop.is_last
  handed[{{ j }} / 2][thread] = skewed{{ j }};
## endif
## endfor
  workgroupBarrier();

  let paired = vector + 1u < p.vectors;
  let aligned_at = destination + odd * p.output_stride;
  let skewed_at = destination + (1u - odd) * p.output_stride;
  let aligned_rows = (steps + 1u - odd) / 2u;
  let skewed_rows = (steps + odd) / 2u;
## for j in range(row_pairs)
  let aligned{{ j }} = select(words{{ j }}.x, words{{ j }}.y, odd == 1u);
  let next{{ j }} = handed[{{ j }} / 2][(thread + 1u) % THREADS] >> {{ j % 2 * 16 }}u;
  if {{ j }}u < select(0u, aligned_rows, paired) {
    output_set_word(aligned_at + {{ 2 * j }}u * p.output_stride, aligned{{ j }});
  }
  if {{ j }}u < select(0u, skewed_rows, neighbours.y) {
    output_set_word(skewed_at + {{ 2 * j }}u * p.output_stride + 1u, straddling(skewed{{ j }}, next{{ j }}));
  }
## endfor

  // At the edges, the rest of the word is another workgroup's, or another row's.
  if !neighbours.x {
## for j in range(row_pairs)
    if {{ j }}u < skewed_rows { output_set(skewed_at + {{ 2 * j }}u * p.output_stride, skewed{{ j }}); }
## endfor
  }
  if !neighbours.y {
    let edge = select(aligned_at, skewed_at + 1u, paired);
    let count = select(aligned_rows, skewed_rows, paired);
## for j in range(row_pairs)
    if {{ j }}u < count { output_set(edge + {{ 2 * j }}u * p.output_stride, select(aligned{{ j }}, skewed{{ j }} >> 16u, paired)); }
## endfor
  }
}

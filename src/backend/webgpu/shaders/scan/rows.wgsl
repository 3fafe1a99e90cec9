// Reads and writes ROWS rows of a thread's WIDTH columns where they lie, `p.input_stride` and
// `p.output_stride` apart. Rows past `steps` are read as something, and not written.

## if width > 1 and width * bits == 32
// Small elements wait in registers as they were loaded.
alias Stored = u32;
fn elements_of(stored: Stored, barrier: u32) -> array<Bits, WIDTH> {
  return array({% for v in range(width) %}extractBits(stored ^ barrier, {{ v * bits }}u, {{ bits }}u), {% endfor %});
}
## else
alias Stored = array<Bits, WIDTH>;
fn elements_of(stored: Stored, barrier: u32) -> array<Bits, WIDTH> { return stored; }
## endif

struct Row {
## for name in inputs
  {{ name }}: Stored,
## endfor
}

// With `p.zero` for `barrier`, the compiler does not keep the items of an earlier call.
fn items_of(row: Row, barrier: u32) -> array<Item, WIDTH> {
  let b = elements_of(row.input, barrier);
## if combine == "affine"
  let a = elements_of(row.coefficient, barrier);
  return array({% for v in range(width) %}Item(decode(a[{{ v }}]), decode(b[{{ v }}])), {% endfor %});
## else
  return array({% for v in range(width) %}decode(b[{{ v }}]), {% endfor %});
## endif
}

alias Results = array<array<Bits, WIDTH>, ROWS>;

## if pairs
## include "scan/paired_rows"
## else
fn read_rows(source: u32, steps: u32) -> array<Row, ROWS> {
  let last = max(steps, 1u) - 1u;
## for k in range(rows)
  let at{{ k }} = source + min({{ k }}u, last) * p.input_stride;
## endfor
  return array(
## for k in range(rows)
    Row({% for name in inputs %}{{ name }}_{% if width > 1 and width * bits == 32 %}word{% else %}load{% endif %}(at{{ k }}), {% endfor %}),
## endfor
  );
}

fn write_rows(destination: u32, steps: u32, results: Results, thread: u32, vector: u32, neighbours: vec2<bool>) {
## for k in range(rows)
  if {{ k }}u < steps { output_store(destination + {{ k }}u * p.output_stride, results[{{ k }}]); }
## endfor
}
## endif

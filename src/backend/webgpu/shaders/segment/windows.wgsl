// The input, and a scan's output, where they are several windows of `p.window_size` elements. A
// dispatch takes the tiles, of `p.tile_rows`, that start in `p.window`. It binds that window as its
// own, and the next in the order of the scan.

// `first` is where a segment starts in the input. An empty one may start outside it.
fn takes_step(first: u32, step: u32) -> bool {
  let at = p.input_base + first + (step - step % p.tile_rows) * p.input_stride;
  return min(at / p.window_size, p.last_window) == p.window;
}

## if contiguous
fn input_word(at: u32) -> vec4u {
  let within = at % p.window_size;
  if at / p.window_size == p.window { return input_own_word(p.input_own_base + within); }
  return input_next_word(p.input_next_base + within);
}
## else
fn input_load(at: u32) -> array<Stored, 1> {
  let within = at % p.window_size;
  if at / p.window_size == p.window { return input_own_load(p.input_own_base + within); }
  return input_next_load(p.input_next_base + within);
}
## endif
## if not reduces
## for store in ["set", "set_word"]
## if loop.is_first or packs

fn output_{{ store }}(at: u32, value: Result) {
  if at / p.window_size == p.window {
    output_own_{{ store }}(p.output_own_base + at % p.window_size, value);
  } else {
    output_next_{{ store }}(p.output_next_base + at % p.window_size, value);
  }
}
## endif
## endfor

fn output_store(at: u32, values: array<Result, 1>) { output_set(at, values[0]); }
## endif

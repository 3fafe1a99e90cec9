// The outputs of a LinearScan's tile, from the state before each step. From a sequence's first step
// that is out of range, the work is left to scan/resume. Those steps store their input, which so
// survives in place. `resumes` holds (that step, the state before it) for each sequence, or NONE.

fn affine_results(own: ThreadTile, items: Items, befores: Blocks) -> Results {
  var results: Results;
  let starts_sequence = own.step == 0u && p.is_first_piece != 0u;
## for v in range(width)
  {
    var step = own.step;
    var state = befores[{{ v }}].y;
    var stopped = false;
## for k in range(items)
## set i = k * width + v
    state = select(befores[{{ i }}].y, state, stopped);
    let after{{ k }} = combine(befores[{{ i }}], lift(items[{{ i }}]));
    stopped = is_out_of_range(after{{ k }});
    step += u32(!stopped);
    results[{{ i }}] = encode(select(after{{ k }}.y, items[{{ i }}].y, stopped));
## endfor
    let record = 2u * (p.first_resume + own.sequence + {{ v }}u);
    let exists = own.steps > 0u && own.column * WIDTH + {{ v }}u < p.inner;
    if exists && stopped && (starts_sequence || !is_out_of_range(befores[{{ v }}])) {
      resumes[record] = step;
      // After a float32 output, scan/resume takes the state from there.
      if starts_sequence || {{ output_bits < 32 }} { resumes[record + 1u] = state; }
    }
    if exists && !stopped && own.step + own.steps == own.length { resumes[record] = NONE; }
  }
## endfor
  return results;
}

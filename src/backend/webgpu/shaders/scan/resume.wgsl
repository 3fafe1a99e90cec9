// The sequential end of a LinearScan. Tiles scan a sequence up to its first step that is out of
// range, and leave that step and the state before it in `resumes`; see scan/affine_results. A
// thread goes on from there with the plain loop, as far as step `p.end`. Usually it has nothing to
// do.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"
## include "scan/strided"

fn kernel(group: u32, thread: u32) {
  if group * THREADS + thread >= p.vectors { return; }
  var own = thread_tile_at(group * THREADS + thread, 0u);
  if own.length == 0u { return; }
  let end = min(p.end, own.length);
  let record = 2u * (p.first_resume + own.sequence);
  let first_step = min(resumes[record], end);
  own.step = first_step;
  var acc = seed(resumes[record + 1u]);
## if output_bits == 32
  // The tiles reach a step's output and the next step's state by different groupings. Where the
  // output is unrounded, the loop goes on from that, so that the caller sees no jump.
  if first_step > 0u { acc = seed(output_get(first_output(own) - p.output_stride)); }
## endif

  for (; own.step < end; own.step += ITEMS) {
    own.steps = end - own.step;
    let items = load_items(own);
    var results: Results;
## for k in range(items)
    if {{ k }}u < own.steps { acc = advance(acc, items[{{ k }}]); }
    results[{{ k }}] = encode(finish(acc));
## endfor
    store_strided(own, results, thread, THREADS);
  }

  // The next dispatch goes on from `p.end`, and the next piece from its step 0.
  if first_step < end { resumes[record] = select(end, 0u, end == own.length); }
  if first_step < end || {{ output_bits == 32 }} {
    resumes[record + 1u] = finish(acc);
  }
}

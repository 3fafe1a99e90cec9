// Sequential scan. A thread walks WIDTH neighbouring sequences from end to end, with ITEMS steps in
// flight, and reads and writes them where they lie.

const ITEMS = {{ items }}u;
const SIZE = ITEMS * WIDTH;

## include "common/carries"
## include "scan/thread_tile"
## include "scan/strided"
## include "scan/step"

fn kernel(group: u32, thread: u32) {
  // Idle threads repeat the last vector and write nothing, since they must attend the barriers.
  let live = group * THREADS + thread < p.vectors;
  var own = thread_tile_at(min(group * THREADS + thread, p.vectors - 1u), 0u);
  var accs = begin(own.sequence);
  for (var step = 0u; step < p.length; step += ITEMS) {
    own.step = step;
    own.steps = select(0u, p.length - step, live);
    let items = load_items(own);
    var results: Results;
## for v in range(width)
    {
      var acc = accs[{{ v }}];
## for k in range(items)
      let item{{ k }} = select(neutral(), items[{{ k * width + v }}], {{ k }}u < own.steps);
      results[{{ k * width + v }}] = scan_step(&acc, item{{ k }}, {{ k == 0 }} && step == 0u);
## endfor
      accs[{{ v }}] = acc;
    }
## endfor
    store_strided(own, results, thread, THREADS);
## if pairs
    workgroupBarrier();
## endif
  }
  if live { commit(own.sequence, accs); }
}

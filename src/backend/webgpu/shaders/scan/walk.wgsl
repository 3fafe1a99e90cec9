// Sequential scan. A thread walks WIDTH neighbouring sequences from end to end, with ITEMS steps in
// flight, and reads and writes them where they lie.

const ITEMS = {{ items }}u;
const SIZE = ITEMS * WIDTH;

## include "common/carries"
## include "scan/thread_tile"
## include "scan/strided"
## include "common/steps"
## include "scan/step"

fn kernel(group: u32, thread: u32) {
  // Idle threads repeat the last vector and write nothing, since they must attend the barriers.
  let live = group * THREADS + thread < p.vectors;
  var own = thread_tile_at(min(group * THREADS + thread, p.vectors - 1u), 0u);
  var accs = begin(own.sequence);
  for (var step = 0u; step < p.length; step += ITEMS) {
    own.step = step;
    own.steps = select(0u, p.length - step, live);
## if carry_out == "nothing"
    let prefixes = advance_all(accs, load_items(own));
## else
    let prefixes = advance_all(accs, padded(load_items(own), own.steps));
## endif
    store_strided(own, step_results(accs, prefixes, step == 0u), thread, THREADS);
    accs = last_of(prefixes);
## if pairs
    workgroupBarrier();
## endif
  }
  if live { commit(own.sequence, accs); }
}

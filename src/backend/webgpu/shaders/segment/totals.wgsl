// The leaves of each long segment's pairwise tree. A thread holds one column of one chunk, and
// writes its total to `cells`.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"
## include "scan/strided"
## if sums_floats
## include "common/thread_sums"
## else
## include "common/thread_tree"
## endif

fn kernel(group: u32, thread: u32) {
  let chunk = chunk_at(group * THREADS + thread);
  if chunk.tile.sequence == NONE { return; }
  let totals = thread_totals(padded(load_items(chunk.tile), chunk.tile.steps));
  cells[chunk.first_cell + chunk.number * p.inner] = totals[0];
}

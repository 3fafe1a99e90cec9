// Writes the total of each tile of a long segment to `tree`, in the place of its last chunk. A
// reduction of a segment that has only one tile is finished here.
## include "segment/tiles"
## if reduces
## include "segment/result"
## endif
## if sums_floats
## include "common/thread_sums"
## else
## include "common/thread_tree"
## endif

fn kernel(group: u32, thread: u32) {
  let chunk = chunk_of(group, thread);
  let own = chunk.tile;
  var acc = identity();
  if own.steps > 0u { acc = thread_totals(padded(load_items(own), own.steps))[0]; }
  build_tile_tree(chunk, acc, thread);

  let chunks = chunk.number % p.thread_rows + 1u;
  if own.steps == 0u || (chunks < p.thread_rows && own.step + own.steps < own.length) { return; }
## if row_bits > 0
  acc = cells[thread];
  for (var bits = chunks & (chunks - 1u); bits != 0u; bits &= bits - 1u) {
    acc = combine(cells[thread - (chunks - bits) * p.inner], acc);
  }
## endif
## if reduces
  if chunks_of(own) <= p.thread_rows {
    store_reduced(own, acc);
    return;
  }
## endif
  tree[chunk.first_node + chunk.number * p.inner] = acc;
}

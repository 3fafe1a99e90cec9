// The results of a reduction of segments of several tiles. The thread of a segment's first tile
// joins the blocks of its Fenwick tree that make up the whole, the smallest first.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"
## include "segment/result"

fn kernel(group: u32, thread: u32) {
  let chunk = chunk_at(group * THREADS + thread);
  if chunk.tile.sequence == NONE || chunk.number >= p.unit_size { return; }
  var acc = identity();
  // The last tile has one total, however many chunks it has.
  for (var end = chunks_of(chunk.tile); end != 0u; end &= (end - 1u) & (0u - p.unit_size)) {
    acc = combine(tree[chunk.first_node + (end - 1u) * p.inner], acc);
  }
  store_reduced(chunk.tile, acc);
}

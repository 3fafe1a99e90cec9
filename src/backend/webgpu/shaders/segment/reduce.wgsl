// The results of a reduction of long segments. A thread takes one column of one segment, and joins
// the blocks of its Fenwick tree that make up the whole, the smallest first.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"

fn kernel(group: u32, thread: u32) {
  let own = thread_tile_at(group * THREADS + thread, 0u);
  if own.sequence == NONE { return; }
  let first = (own.channel / p.inner * p.slots + slot_of(own.origin)) * p.inner + own.column;
  var acc = identity();
  for (var bits = (own.length + ITEMS - 1u) / ITEMS; bits != 0u; bits &= bits - 1u) {
    acc = combine(cells[first + (bits - 1u) * p.inner], acc);
  }
## if own_count
  item_count = own.length;
## endif
  output_set(own.sequence, encode(finish(acc)));
}

// The results of a scan of long segments. A thread holds one column of one chunk, as in scan/tiles,
// and finds the totals to its left in its segment's Fenwick tree.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"
## include "scan/strided"
## include "scan/left_totals"
## if sums_floats
## include "scan/sklansky"
## else
## include "scan/blelloch"
## endif

fn kernel(group: u32, thread: u32) {
  let chunk = chunk_at(group * THREADS + thread);
  let own = chunk.tile;
  if own.sequence == NONE { return; }
  let scan = begin_scan(padded(load_items(own), own.steps));
  store_strided(own, end_scan(scan, own, Position(chunk.number, chunk.first_cell)), thread, THREADS);
}

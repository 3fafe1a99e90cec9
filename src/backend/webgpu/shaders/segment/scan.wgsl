// The results of a scan of long segments. A thread finds the totals to its left in its tile, as in
// scan/tiles, and then in its segment's Fenwick tree.
## include "segment/tiles"
## include "scan/left_totals"
## if sums_floats
## include "scan/sklansky"
## else
## include "scan/blelloch"
## endif

## if packs
var<workgroup> last_results: array<Result, THREADS>;

## endif
fn kernel(group: u32, thread: u32) {
  // The rows that segment/totals read last may still be in the cache.
  let chunk = chunk_of(p.groups - 1u - group, thread);
  var own = chunk.tile;
  // An idle thread may still read an initial state.
  own.sequence = select(0u, own.sequence, own.steps > 0u);
## if row_bits == 0 and slice_threads == 0
  if own.steps == 0u { return; }
## endif
  let items = load_items(own);
## if slice_threads > 0
  if workgroup_max(own.steps, thread) == 0u { return; }
## endif
  let scan = begin_scan(padded(items, own.steps));
  build_tile_tree(chunk, scan.totals[0], thread);
  let number = select(0u, chunk.number, own.steps > 0u);
  let at = Position(number / p.thread_rows, number % p.thread_rows, chunk.first_node, thread);
  let results = end_scan(scan, own, at);
## if packs
  last_results[thread] = results[ITEMS - 1u];
  workgroupBarrier();
  neighbours = Neighbours(last_results[max(thread, 1u) - 1u], at.row > 0u,
                          at.row + 1u < p.thread_rows && own.step + ITEMS < own.length);
## endif
  store_items(own, results, thread);
}

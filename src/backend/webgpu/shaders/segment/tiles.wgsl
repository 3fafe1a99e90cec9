// The tiles of long segments. A thread holds one column of one chunk, and a tile is `p.thread_rows`
// chunks, counted from their segment's start. Its threads pair their totals in workgroup memory.
//
// A tile may start at any slot. So workgroups overlap, by the threads that a tile has after its
// first, and each takes the tiles that start before the next workgroup does.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"
## include "segment/access"

// As in common/block_tree, each holds the total of the largest aligned block that ends there.
var<workgroup> cells: array<Acc, THREADS>;
var<workgroup> cells_need_checks: atomic<u32>;

fn tile_sequences() -> u32 { return p.inner; }

fn chunk_of(group: u32, thread: u32) -> Chunk {
  let chunk = chunk_at((p.skipped_groups + group) * p.group_stride + thread);
  if thread - chunk.number % p.thread_rows * p.inner >= p.group_stride { return no_chunk(); }
  return chunk;
}

fn build_tile_tree(chunk: Chunk, own_total: Acc, thread: u32) {
## if row_bits > 0
  var total = own_total;
  cells[thread] = total;
  if thread == 0u { atomicStore(&cells_need_checks, 0u); }
  workgroupBarrier();
## if sums_floats and scans
  if needs_checks(smallness(total)) { atomicStore(&cells_need_checks, 1u); }
## endif
## for bit in range(row_bits)
  if chunk.tile.steps > 0u && (chunk.number + 1u) % (2u << {{ bit }}u) == 0u {
    total = combine(cells[thread - (p.inner << {{ bit }}u)], total);
    cells[thread] = total;
  }
  workgroupBarrier();
## endfor
## endif
}

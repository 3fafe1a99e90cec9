// How the tiles of a small scan share their totals without waiting. A first pass leaves them in
// `tile_totals`, as [chain, tile, sequence]. In the second, each tile copies those before it into
// further rows of `cells`, and pairs them as it does its threads' totals.

// All tiles are siblings.
const RADIX_BITS = 16u;
const RADIX = 1u << RADIX_BITS;

fn store_total(chain: u32, tile: u32, thread: u32) {
  if thread < tile_sequences() {
    tile_totals[(chain * p.tiles + tile) * tile_sequences() + thread] = tile_total(thread);
  }
}

fn fetch_siblings(chain: u32, tile: u32, thread: u32) {
  let first = chain * p.tiles * tile_sequences();
  let count = tile * tile_sequences();
## for r in range(sibling_rounds)
  let total{{ r }} = tile_totals[first + min(thread + {{ r }}u * THREADS, count)];
## endfor
## for r in range(sibling_rounds)
  let at{{ r }} = thread + {{ r }}u * THREADS;
  cells[cell_index(p.thread_rows, at{{ r }})] = select(identity(), total{{ r }}, at{{ r }} < count);
## endfor
}

// The tile's own row ends the tree, so that no block before it is cut short.
fn pair_siblings(tile: u32, thread: u32) {
  let first = p.thread_rows;
  let rows = tile + 1u;
## set levels = sibling_levels
## include "common/tree_levels"
}

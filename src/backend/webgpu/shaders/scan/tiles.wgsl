// Single-pass parallel scan of [outer, p.length, p.inner]. A thread holds ITEMS consecutive steps
// of WIDTH sequences in registers, and reads and writes each element once. Tiles start at multiples
// of a power of two in their sequences, so threads, tiles and pieces are all subtrees of one
// pairwise tree, and no bit of the result depends on their sizes.
//
// Where a sequence has several tiles, they share their totals by scan/look_back. Small problems run
// this kernel twice instead of waiting, by scan/two_pass: with `p.totals_only`, and then in full.
## include "common/block_tree"
## include "scan/thread_tile"
## if contiguous
## include "scan/contiguous"
## else
## include "scan/strided"
## endif
## if waits
## include "scan/look_back"
## else if looks_back
## include "scan/two_pass"
## endif
## include "scan/left_totals"
## if sums_floats
## include "scan/sklansky"
## else
## include "scan/blelloch"
## endif

// Chains vary fastest, so the more of them there are, the longer ago a tile's predecessors began.
fn tile_of(group: u32) -> u32 { return {% if looks_back %}group / p.chains{% else %}0u{% endif %}; }
fn chain_of(group: u32) -> u32 { return group - tile_of(group) * p.chains; }

fn thread_tile_of(group: u32, coords: ThreadCoords) -> ThreadTile {
  let row = tile_of(group) * p.thread_rows + coords.row;
  return thread_tile_at(chain_of(group) * threads_across() + coords.across, row * ITEMS);
}

fn kernel(group: u32, thread: u32) {
## if waits
  if p.deferred_only != 0u {
    if !was_deferred(group, thread) { return; }
  }
  if thread == 0u { atomicStore(&stalled, 0u); }
## endif
  let chain = chain_of(group);
  let tile = tile_of(group);
  let vectors = min(threads_across(), p.vectors - chain * threads_across());
  var coords = coords_of(thread);
  let live = coords.across < vectors;
## if contiguous
  // Threads follow the output's order in memory, and idle ones repeat the last live one.
  if !live { coords = ThreadCoords(p.thread_rows - 1u, vectors - 1u); }
  if {{ output_reversed }} { coords.row = p.thread_rows - 1u - coords.row; }
## endif
  var own = thread_tile_of(group, coords);
## if not contiguous
  own.steps = select(0u, own.steps, live);
## endif

  let items = load_items(own);
## if looks_back and not waits
  if p.totals_only == 0u { fetch_siblings(chain, tile, thread); }
## endif
  // What is read past the end of a sequence reaches no output, but would reach a piece's total or
  // the check of a LinearScan's range.
## if has_stack or combine == "affine"
  let scan = begin_scan(padded(items, own.steps));
## else
  let scan = begin_scan(items);
## endif
## if prefetches
  // While this tile waits, it brings a later one into the cache.
  let top = ThreadCoords(select(0u, p.thread_rows - 1u, {{ input_reversed }}), 0u);
  let ahead = first_input(thread_tile_of(min(group + p.ahead, p.groups - 1u), top));
  let prefetched = prefetch(ahead, thread);
## endif
  set_totals(ThreadCoords(coords.row, select(NONE, coords.across, live)), scan.totals);
  build_block_tree(thread);

  var writes = true;
## if waits
  look_back(chain, tile, thread);
  writes = !has_stalled();
  if !writes && thread == 0u { defer(group); }
## else if looks_back
  if p.totals_only != 0u {
    store_total(chain, tile, thread);
    return;
  }
  pair_siblings(tile, thread);
## endif
## if prefetches
## for i in range(prefetches_a_thread * length(inputs))
  writes &= (prefetched[{{ i }}] & p.zero) == 0u;
## endfor
## endif

  let sequence = coords.across * WIDTH;
  let at = Position(tile, coords.row, sequence, cell_index(coords.row, sequence));
  var written = own;
  written.steps = select(0u, own.steps, live && writes);
  written.sequence = select(0u, own.sequence, live);
## if has_stack
  if p.is_last_piece == 0u && written.steps > 0u && own.step + own.steps == p.length {
    push_totals(at, own.sequence, scan.totals);
  }
## endif
  let results = end_scan(scan, written, at);
## if contiguous
  store_contiguous(own, results, thread, live, writes);
## else
  store_strided(written, results, thread, p.columns);
## endif
}

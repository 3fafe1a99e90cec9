// Decoupled look-back through a fixed tree. For each set bit of its number, a tile needs the total
// of the aligned block of tiles to its left. Those blocks are made of the siblings to the left of
// the tile, and of each of its ancestors. Each thread polls one sibling, and the workgroup pairs
// them as it does its threads' totals. Each level's siblings are RADIX further rows of `cells`.
//
// WebGPU does not promise that another workgroup is making progress, so a wait has a limit. A tile
// that reaches it writes no output, so its input survives even in place. It is run again later.
## include "scan/nodes"

var<workgroup> stalled: atomic<u32>;

fn has_stalled() -> bool { return atomicLoad(&stalled) != 0u; }

fn keeps_waiting(polls: u32) -> bool {
  var gives_up = polls >= p.spin_limit;
  // Once one tile has given up, its successors may be waiting for a node that will never come.
  if polls % 16u == 0u { gives_up |= atomicLoad(&indirect_args[0]) != 0u; }
  if gives_up { atomicStore(&stalled, 1u); }
  return !gives_up;
}

fn wait_for(at: u32) -> Acc {
  var node = read_node(at);
  for (var polls = 1u; node.ready == 0u; polls++) {
    if !keeps_waiting(polls) { break; }
    node = read_node(at);
  }
  return node.total;
}

// Reads `rows` rows of siblings from level `lowest` on, and builds the tree of each level. `own` is
// the last row of the lowest level, for a tile that completes it.
fn gather(chain: u32, tile: u32, lowest: u32, rows: u32, own: Acc, thread: u32) {
  for (var task = thread; task < rows * tile_sequences(); task += THREADS) {
    let row = task / tile_sequences();
    let level = lowest + row / RADIX;
    let ancestor = tile >> (level * RADIX_BITS);
    let index = ancestor - ancestor % RADIX + row % RADIX;
    var node = identity();
    if index < ancestor { node = wait_for(node_at(chain, level, index, task % tile_sequences())); }
    if row != RADIX - 1u { cells[cell_index(p.thread_rows, task)] = node; }
  }
  if thread < tile_sequences() { cells[cell_index(p.thread_rows + RADIX - 1u, thread)] = own; }
  workgroupBarrier();
  let first = p.thread_rows;
## set levels = sibling_levels
## include "common/tree_levels"
}

fn look_back(chain: u32, tile: u32, thread: u32) {
  let is_leader = thread < tile_sequences();
  var total = tile_total(thread % tile_sequences());
  if is_leader { publish(node_at(chain, 0u, tile, thread), total); }

  // The last tile of a node publishes it before it waits for anything further off. Otherwise the
  // nodes of a level would wait for one another in a chain. One call gathers for both purposes, so
  // that it is compiled once.
  for (var parent = 1u; ; parent++) {
    let is_last = parent < p.levels && (tile + 1u) % (1u << (parent * RADIX_BITS)) == 0u;
    // The compiler would otherwise hold all of the trees' addresses in registers across the loop.
    let unseen_thread = thread + (parent & p.zero);
    gather(chain, tile, select(0u, parent - 1u, is_last), select(p.sibling_rows, RADIX, is_last),
           total, unseen_thread);
    if !is_last { break; }
    if is_leader && !has_stalled() {
      total = cells[cell_index(p.thread_rows + RADIX - 1u, thread)];
      publish(node_at(chain, parent, tile >> (parent * RADIX_BITS), thread), total);
    }
    workgroupBarrier();
  }
}

// Marks a tile that gave up, and writes the grids of the two indirect dispatches that finish its
// work: scan/look_back_fallback, and then this kernel again.
fn defer(group: u32) {
  atomicStore(&nodes[p.marks + group], 1u);
  atomicStore(&indirect_args[0], p.grid_width);
  atomicStore(&indirect_args[1], p.grid_height);
  atomicStore(&indirect_args[2], 1u);
  atomicStore(&indirect_args[4], p.chains_width);
  atomicStore(&indirect_args[5], p.chains_height);
  atomicStore(&indirect_args[6], 1u);
}

var<workgroup> mark: u32;

fn was_deferred(group: u32, thread: u32) -> bool {
  if thread == 0u { mark = atomicLoad(&nodes[p.marks + group]); }
  return workgroupUniformLoad(&mark) != 0u;
}

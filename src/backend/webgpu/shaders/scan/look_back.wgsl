// Decoupled look-back through a fixed tree. For each set bit of its number, a tile needs the total
// of the aligned block of tiles to its left. Each thread polls one node, and then one thread for
// each bit and sequence pairs that block's nodes, and leaves their total in row `p.thread_rows +
// bit` of `cells`.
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

// The siblings to the left of the tile, and of each of its ancestors, as [level, node, sequence].
var<workgroup> siblings: array<Acc, {{ siblings }}>;

// Pairs them in place, four at a time, since a thread's registers are taken by its items.
fn siblings_total(first: u32, count: u32) -> Acc {
  let end = first + count * tile_sequences();
  var gap = tile_sequences();
  for (; first + 2u * gap < end; gap *= 4u) {
    for (var at = first; at < end; at += 4u * gap) {
      siblings[at] = combine(combine(siblings[at], siblings[at + gap]),
                             combine(siblings[at + 2u * gap], siblings[at + 3u * gap]));
    }
  }
  if first + gap < end { return combine(siblings[first], siblings[first + gap]); }
  return siblings[first];
}

fn gather(chain: u32, tile: u32, thread: u32, lowest_bit: u32, end_bit: u32) {
  let radix = 1u << p.radix_bits;
  let lowest_level = lowest_bit / p.radix_bits;
  let levels = (end_bit - lowest_bit + p.radix_bits - 1u) / p.radix_bits;
  for (var task = thread; task < levels * radix * tile_sequences(); task += THREADS) {
    let slot = task / tile_sequences();
    let level = lowest_level + (slot >> p.radix_bits);
    let own = tile >> (level * p.radix_bits);
    let index = (own & (0u - radix)) + (slot & (radix - 1u));
    let at = node_at(chain, level, index, task % tile_sequences());
    if index < own { siblings[task] = wait_for(at); }
  }
  workgroupBarrier();
  let end = end_bit * tile_sequences();
  for (var task = lowest_bit * tile_sequences() + thread; task < end; task += THREADS) {
    let bit = task / tile_sequences();
    if (tile >> bit) % 2u == 1u {
      let count = 1u << (bit % p.radix_bits);
      let node = (((tile >> bit) - 1u) * count) & (radix - 1u);
      let slot = (bit / p.radix_bits - lowest_level) * radix + node;
      let first = slot * tile_sequences() + task % tile_sequences();
      cells[cell_index(p.thread_rows, task)] = siblings_total(first, count);
    }
  }
  workgroupBarrier();
}

fn look_back(chain: u32, tile: u32, thread: u32) {
  let is_leader = thread < tile_sequences();
  var total = tile_total(thread % tile_sequences());
  if is_leader { publish(node_at(chain, 0u, tile, thread), total); }
  if p.totals_only != 0u { return; }

  // The last tile of a node publishes it before it waits for anything further off. Otherwise the
  // nodes of a level would wait for one another in a chain.
  for (var bit = 0u; ; bit += p.radix_bits) {
    let parent_bit = bit + p.radix_bits;
    let is_last = parent_bit < p.tile_bits && (tile + 1u) % (1u << parent_bit) == 0u;
    gather(chain, tile, thread, bit, select(p.tile_bits, parent_bit, is_last));
    if !is_last { break; }
    if is_leader && !has_stalled() {
      for (var b = bit; b < parent_bit; b++) {
        total = combine(cells[cell_index(p.thread_rows + b, thread)], total);
      }
      publish(node_at(chain, parent_bit / p.radix_bits, tile >> parent_bit, thread), total);
    }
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

// The look-back fallback, after a pass in which a tile gave up waiting. Every tile has published
// its own total, and a workgroup builds the upper levels of one chain's tree from those. A thread
// totals one node of one sequence, with the bits that a tile would have given it.
## include "scan/nodes"

// The pairwise total of a node's children, which merge as a binary counter's bits do.
fn children_total(first: u32) -> Acc {
  var pending: array<Acc, RADIX_BITS + 1u>;
  for (var child = 0u; child < RADIX; child++) {
    var total = read_node(first + child * NODE_WORDS * p.node_sequences).total;
    var level = 0u;
    for (; (child >> level) % 2u == 1u; level++) { total = combine(pending[level], total); }
    pending[level] = total;
  }
  return pending[RADIX_BITS];
}

fn kernel(chain: u32, thread: u32) {
  for (var level = 1u; level < p.levels; level++) {
    let tasks = (p.tiles >> (level * RADIX_BITS)) * p.node_sequences;
    for (var task = thread; task < tasks; task += THREADS) {
      let index = task / p.node_sequences;
      let sequence = task % p.node_sequences;
      let children = node_at(chain, level - 1u, index << RADIX_BITS, sequence);
      publish(node_at(chain, level, index, sequence), children_total(children));
    }
    storageBarrier();
  }
}

// Finds where the pairs of each bin start, for each of `p.turns` turns and one more.
## include "scatter/slab_turns"

fn kernel(group: u32, thread: u32) {
  let turn = group * THREADS + thread;
  if turn > p.turns { return; }
  var below = 0u;
  for (var stride = 1u << firstLeadingBit(p.count); stride > 0u; stride /= 2u) {
    if below + stride <= p.count && turn_of(pair_at(below + stride - 1u).x / p.span) < turn { below += stride; }
  }
  bounds[turn] = below;
}

// Binary search for where each bin's pairs start. A thread holds one of the `p.bins` bins, in the
// order of scatter/slabs_order, or the end. It reads the sorted pairs, and writes one of `bounds`.
## include "scatter/slabs_order"

fn kernel(group: u32, thread: u32) {
  let order = group * THREADS + thread;
  if order > p.bins { return; }
  var below = 0u;
  for (var stride = 1u << firstLeadingBit(p.count); stride > 0u; stride /= 2u) {
    if below + stride <= p.count && order_of(pair_at(below + stride - 1u).x / p.bin_size) < order {
      below += stride;
    }
  }
  bounds[order] = below;
}

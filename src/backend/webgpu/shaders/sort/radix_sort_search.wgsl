// Binary search among `p.count` sorted pairs, for how many have a key below `key`.
## include "sort/radix_sort_stored"

fn pairs_below(key: u32) -> u32 {
  var below = 0u;
  for (var stride = 1u << firstLeadingBit(p.count); stride > 0u; stride /= 2u) {
    if below + stride <= p.count && pair_at(below + stride - 1u).x < key { below += stride; }
  }
  return below;
}

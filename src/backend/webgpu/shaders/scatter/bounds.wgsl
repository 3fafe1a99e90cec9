// For each of `p.windows` ranges of keys, finds the sorted pairs in it. Writes the grid that
// scatter/fold_runs needs for those, then the position of the first. `p.grids` has that fold's reach,
// its strips and the width of its grid.
## include "sort/stored"

fn pairs_below(key: u32) -> u32 {
  var below = 0u;
  for (var stride = 1u << firstLeadingBit(p.count); stride > 0u; stride /= 2u) {
    if below + stride <= p.count && pair_at(below + stride - 1u).x < key { below += stride; }
  }
  return below;
}

fn kernel(group: u32, window: u32) {
  if window >= p.windows { return; }
## if routed
  // The other route was taken, so there are no pairs; see scatter/status.
  if status[0].w != p.route {
    bounds_set(p.bounds_base + window, vec4u());
    return;
  }
## endif
  let first = pairs_below(p.keys[window].x);
  let grid = p.grids[window];
  let groups = (pairs_below(p.keys[window].y) - first + grid.x - 1u) / grid.x * grid.y;
  bounds_set(p.bounds_base + window, vec4u(min(groups, grid.z), (groups + grid.z - 1u) / grid.z, 1u, first));
}

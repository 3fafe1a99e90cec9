// Binary search for the sorted pairs of each window. A thread holds one of `p.windows` ranges of
// keys. It reads the pairs, and writes one of `bounds`: the grid that scatter/runs_fold needs for
// that range, and then the position of its first pair. A row of `p.grids` has that kernel's pairs
// per workgroup, its strips, and the width of its grid.
## include "sort/radix_sort_search"

fn kernel(group: u32, window: u32) {
  if window >= p.windows { return; }
## if routed
  // The other route was taken, so there are no pairs; see scatter/index_status.
  if status[0].w != p.route {
    bounds_set(p.bounds_base + window, vec4u());
    return;
  }
## endif
  let first = pairs_below(p.keys[window].x);
  let grid = p.grids[window];
  let groups = (pairs_below(p.keys[window].y) - first + grid.x - 1u) / grid.x * grid.y;
  let height = (groups + grid.z - 1u) / grid.z;
  bounds_set(p.bounds_base + window, vec4u(min(groups, grid.z), height, 1u, first));
}

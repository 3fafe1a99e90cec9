// Once the table holds the rank of each destination's last update, lists those updates.
## include "scatter/bins"

fn kernel(group: u32, thread: u32) {
  let stretch = stretch_of(group);
  for (var start = stretch.first + thread; start < stretch.end; start += stretch.stride) {
    let pairs = load_pairs(stretch, start);
## for k in range(loads)
    let wins{{ k }} = (pairs[{{ k }}].x != NONE) & (table[pairs[{{ k }}].x & (p.window - 1u)] == rank_of(stretch, start + {{ k }}u * THREADS));
## endfor
## for k in range(loads)
    if wins{{ k }} { winners[pairs[{{ k }}].x] = pairs[{{ k }}].y; }
## endfor
  }
}

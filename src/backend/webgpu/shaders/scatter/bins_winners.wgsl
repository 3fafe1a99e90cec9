// Last writer wins, for binned updates. `table` has the rank of each destination's last update. A
// thread holds LOADS pairs, and writes the update of each that has that rank to `winners`.
## include "scatter/bins"

fn kernel(group: u32, thread: u32) {
  let blocks = blocks_of(group);
  for (var start = blocks.first + thread; start < blocks.end; start += blocks.stride) {
    let pairs = load_pairs(blocks, start);
## for k in range(loads)
    let last{{ k }} = table[pairs[{{ k }}].x & (p.window - 1u)];
    let wins{{ k }} =
        (pairs[{{ k }}].x != NONE) & (last{{ k }} == rank_of(blocks, start + {{ k }}u * THREADS));
## endfor
## for k in range(loads)
    if wins{{ k }} { winners[pairs[{{ k }}].x] = pairs[{{ k }}].y; }
## endfor
  }
}

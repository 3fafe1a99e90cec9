// One level of a 32-way reduction tree over sorted pairs, so that no run, however long, is left to
// one thread. A thread holds one vector of columns of one block of level `p.level`. If the block's
// pairs all have one key, it reads the level below, and writes the total to `partials`.
## include "scatter/runs"

fn kernel(group: u32, thread: u32) {
  let index = group * THREADS + thread;
  let block = index / p.vectors;
  let vector = index % p.vectors;
  let shift = 5u * p.level;
  if block >= p.count >> shift { return; }
  let key = pair_at(block << shift).x;
  if key == p.nowhere || key != pair_at(((block + 1u) << shift) - 1u).x { return; }

  var carries = Carries({% for v in range(width) %}carry_of(identity()), {% endfor %});
  for (var child = block * 32u; child < (block + 1u) * 32u; child += BATCH) {
    if p.level == 1u {
      carries = fold_pairs(carries, child, BATCH, vector);
    } else {
      carries = fold_blocks(carries, p.level - 1u, child, BATCH, vector);
    }
  }
  partials_store(partial_at(p.level, block, vector), totals(carries));
}

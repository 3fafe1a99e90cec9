// Where a thread's items lie in [outer, p.length, p.inner]. A vector is WIDTH neighbouring
// sequences, and a row has `p.row_vectors` of them.
## include "common/items"

alias Results = array<Result, SIZE>;

struct ThreadTile {
  sequence: u32,
  // Which vector of its row it holds, and where that vector's sequences start in an operand.
  column: u32,
  offset: u32,
  // Its first step in scan order, and how many of its ITEMS exist.
  step: u32,
  steps: u32,
}

fn thread_tile_at(vector: u32, step: u32) -> ThreadTile {
  let outer = vector / p.row_vectors;
  let column = vector % p.row_vectors;
  return ThreadTile(outer * p.inner + column * WIDTH, column,
                    outer * p.slab_stride + column * WIDTH, step,
                    min(ITEMS, p.length - min(step, p.length)));
}

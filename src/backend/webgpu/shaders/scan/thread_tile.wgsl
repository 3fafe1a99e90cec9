// Where a thread's items lie in [outer, p.length, p.inner]. A vector is WIDTH neighbouring
// sequences, and a row has `p.row_vectors` of them.
## include "common/items"

alias Results = array<Result, SIZE>;

struct ThreadTile {
  // Its first sequence's place among the states, and in [outer, inner].
  sequence: u32,
  channel: u32,
  // Which vector of its row it holds, and where that vector's sequences start in the operands.
  column: u32,
  offset: u32,
  output_offset: u32,
  // The steps of the axis that come before those sequences, and their own.
  origin: u32,
  length: u32,
  // Its first step in scan order, and how many of its ITEMS exist.
  step: u32,
  steps: u32,
}

fn steps_from(step: u32, length: u32) -> u32 { return min(ITEMS, length - min(step, length)); }

## if exists("segments")
## include "segment/thread_tile"
## else
fn thread_tile_at(vector: u32, step: u32) -> ThreadTile {
  let outer = vector / p.row_vectors;
  let column = vector % p.row_vectors;
  let sequence = outer * p.inner + column * WIDTH;
  let offset = outer * p.slab_stride + column * WIDTH;
  return ThreadTile(sequence, sequence, column, offset, offset, 0u, p.length, step,
                    steps_from(step, p.length));
}
## endif

// The totals of what lies to the left of a thread's items. Within the piece, there is an aligned
// block for each set bit of the thread's position. Further off are the entries of the carry stack,
// and then the initial state.
## if has_stack
## include "common/carry_stack"
## endif

struct Position {
  // Its tile, counted from the start of the piece, and its thread row in that.
  tile: u32,
  row: u32,
  // The thread's first sequence, counted in its tile. For a segment, the first node of its tree.
  sequence: u32,
  // The place of the thread's own total in `cells`.
  cell: u32,
}

fn cells_from(first: u32) -> Accs {
  return Accs({% for v in range(width) %}cells[first + {{ v }}u], {% endfor %});
}

// The block of 2^bit thread rows, or the identity if that bit of the thread's row is not set.
fn left_in_tile(at: Position, bit: u32) -> Accs {
  let is_set = (1u << bit) < p.thread_rows && (at.row >> bit) % 2u == 1u;
  let rows_back = select(0u, at.row % (1u << bit) + 1u, is_set);
  let block = cells_from(at.cell - rows_back * tile_sequences());
  return Accs({% for v in range(width) %}select(identity(), block[{{ v }}], is_set), {% endfor %});
}

// The block of 2^bit tiles, for a bit of the tile's number that is set.
fn left_of_tile(at: Position, bit: u32) -> Accs {
  let end = (at.tile >> bit) << bit;
## if exists("segments")
  return Accs(tree[at.sequence + (end * p.thread_rows - 1u) * p.inner]);
## else if looks_back
  let level = bit / RADIX_BITS;
  let row = level * RADIX + (end >> (level * RADIX_BITS)) % RADIX - 1u;
  return cells_from(cell_index(p.thread_rows + row, at.sequence));
## else
  return identities();
## endif
}

// Takes the nearest of the blocks that are still set in `rest`.
fn take_nearest(at: Position, rest: ptr<function, Position>) -> Accs {
  let row = (*rest).row;
  if row != 0u {
    (*rest).row &= row - 1u;
    return left_in_tile(at, countTrailingZeros(row));
  }
  let tile = (*rest).tile;
  (*rest).tile &= tile - 1u;
  return left_of_tile(at, countTrailingZeros(tile));
}

## if has_stack
fn stack_entries(entry: u32, sequence: u32) -> Accs {
  return Accs({% for v in range(width) %}stack_entry(entry, sequence + {{ v }}u), {% endfor %});
}

// For the thread with the last step of a piece that is not the last: pushes the piece's total.
fn push_totals(at: Position, sequence: u32, own_totals: Accs) {
  var totals = own_totals;
  var rest = at;
  while (rest.row | rest.tile) != 0u { totals = join(take_nearest(at, &rest), totals); }
  for (var v = 0u; v < WIDTH; v++) {
    stack_set(p.stack_base + sequence + v, merge_with_stack(sequence + v, totals[v]));
  }
}
## endif

fn initial_states(sequence: u32) -> Accs {
## if has_state
  let first = p.state_base + sequence;
  return Accs({% for v in range(width) %}seed(decode(state_get(first + {{ v }}u))), {% endfor %});
## else
  return identities();
## endif
}

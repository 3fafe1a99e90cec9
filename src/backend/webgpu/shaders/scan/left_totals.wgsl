// The totals of what lies to the left of a thread's items. Within the piece, there is an aligned
// block for each set bit of the thread's position. Further off are the entries of the carry stack,
// and then the initial state.
## if has_stack
## include "common/carry_stack"
## endif

struct Position {
  // Counts the thread rows from the start of the piece.
  row: u32,
  // The thread's first sequence, counted in its tile. For a segment, its first cell.
  sequence: u32,
}

fn left_block(at: Position, bit: u32) -> Accs {
## if exists("segments")
  return Accs(cells[at.sequence + (((at.row >> bit) << bit) - 1u) * p.inner]);
## else
## if looks_back
  let in_tile = (((at.row & (p.thread_rows - 1u)) >> bit) << bit) - 1u;
  let row = select(p.thread_rows + bit - p.row_bits, in_tile, bit < p.row_bits);
## else
  let row = ((at.row >> bit) << bit) - 1u;
## endif
  let first = cell_index(row, at.sequence);
  return Accs({% for v in range(width) %}cells[first + {{ v }}u], {% endfor %});
## endif
}

## if has_stack
fn stack_entries(entry: u32, sequence: u32) -> Accs {
  return Accs({% for v in range(width) %}stack_entry(entry, sequence + {{ v }}u), {% endfor %});
}

// For the thread with the last step of a piece that is not the last: pushes the piece's total.
fn push_totals(at: Position, sequence: u32, own_totals: Accs) {
  var totals = own_totals;
  for (var bits = at.row; bits != 0u; bits &= bits - 1u) {
    totals = join(left_block(at, countTrailingZeros(bits)), totals);
  }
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

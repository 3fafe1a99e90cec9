// The carries of sequences that span several buffers. Each piece is a subtree of its sequences'
// pairwise tree. Before it lie `p.stack_depth` complete subtrees, one for each set bit of the
// piece's position, and the stack holds their totals. It grows as a binary counter does.

// Entry 0 is the nearest and smallest subtree.
fn stack_entry(entry: u32, sequence: u32) -> Acc {
  return stack_get(p.stack_entries[entry].x + sequence);
}

// The total of the subtree that a piece with this total completes.
fn merge_with_stack(sequence: u32, piece_total: Acc) -> Acc {
  var merged = piece_total;
  for (var entry = 0u; entry < p.stack_merges; entry++) {
    merged = combine(stack_entry(entry, sequence), merged);
  }
  return merged;
}

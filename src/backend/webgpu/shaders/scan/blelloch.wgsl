// Blelloch's scan, for every rule but float sums. The prefix before a position is the fold of the
// totals to its left, from the furthest to the nearest, and an output adds its own item to that.
// Like Sklansky's, this grouping depends on the position alone. It shares its work between
// positions, which suits rules whose `combine` is costly.
## include "common/thread_tree"

struct ThreadScan {
  items: Items,
  totals: Accs,
}

fn begin_scan(items: Items) -> ThreadScan { return ThreadScan(items, thread_totals(items)); }

fn extend_all(prefixes: Accs, totals: Accs) -> Accs {
  return Accs({% for v in range(width) %}extend(prefixes[{{ v }}], totals[{{ v }}]), {% endfor %});
}

fn prefix_before(at: Position, sequence: u32) -> Accs {
  var prefixes = initial_states(sequence);
## if has_stack
  for (var entry = p.stack_depth; entry > 0u; entry--) {
    prefixes = extend_all(prefixes, stack_entries(entry - 1u, sequence));
  }
## endif
  for (var bits = at.row; bits != 0u; bits ^= 1u << firstLeadingBit(bits)) {
    prefixes = extend_all(prefixes, left_block(at, firstLeadingBit(bits)));
  }
  return prefixes;
}

// The prefix before each item.
fn down_sweep(items: Items, start: Accs) -> array<Acc, SIZE> {
  var befores: array<Acc, SIZE>;
## for v in range(width)
  befores[{{ v }}] = start[{{ v }}];
## endfor
## if rounds
  let blocks = up_sweep(items);
## for k in range(items - 1)
## for v in range(width)
## set earlier = without_lowest_bit(k + 1) * width + v
  befores[{{ (k + 1) * width + v }}] = extend(befores[{{ earlier }}], blocks[{{ k * width + v }}]);
## endfor
## endfor
## else
  // Nothing rounds, so every grouping gives the same result, and this one needs few registers.
## for i in range((items - 1) * width)
  befores[{{ i + width }}] = advance(befores[{{ i }}], items[{{ i }}]);
## endfor
## endif
  return befores;
}

## if combine == "affine"
## include "scan/affine_results"
## else
fn results_of(own: ThreadTile, items: Items, befores: array<Acc, SIZE>) -> Results {
  return Results(
## for i in range(items * width)
## if exclusive
    encode(finish(befores[{{ i }}])),
## else
    encode(finish(extend(befores[{{ i }}], lift(items[{{ i }}])))),
## endif
## endfor
  );
}
## endif

fn end_scan(scan: ThreadScan, own: ThreadTile, at: Position) -> Results {
## if rounds
  // Given the same items, the compiler would hold their whole tree in registers while tiles wait.
  let items = Items(
## for i in range(items * width)
    scan.items[{{ i }}] ^ Item(p.zero),
## endfor
  );
## else
  let items = scan.items;
## endif
  return results_of(own, items, down_sweep(items, prefix_before(at, own.sequence)));
}

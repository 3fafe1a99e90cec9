// Blelloch's scan, for every rule but float sums. The prefix before a position is the fold of the
// totals to its left, from the furthest to the nearest, and an output adds its own item to that.
// Like Sklansky's, this grouping depends on the position alone. It shares its work between
// positions, which suits rules whose `combine` is costly.
## include "common/thread_tree"

struct ThreadScan {
  items: Items,
  totals: Accs,
  // For a float product; see common/thread_products.
  is_moderate: bool,
}

fn begin_scan(items: Items) -> ThreadScan {
  return ThreadScan(items, thread_totals(items),
                    {% if splits_exponent %}are_moderate(items){% else %}false{% endif %});
}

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
  for (var bits = at.tile; bits != 0u; bits ^= 1u << firstLeadingBit(bits)) {
    prefixes = extend_all(prefixes, left_of_tile(at, firstLeadingBit(bits)));
  }
## if width > 2 or combine == "affine"
  // Unrolled, wide totals compile slowly, and the identity would flush a subnormal initial state.
  for (var bits = at.row; bits != 0u; bits ^= 1u << firstLeadingBit(bits)) {
    prefixes = extend_all(prefixes, left_in_tile(at, firstLeadingBit(bits)));
  }
## else
## for rank in range(2 * tree_levels)
## set bit = 2 * tree_levels - 1 - rank
  if (1u << {{ bit }}u) < p.thread_rows {
    prefixes = extend_all(prefixes, left_in_tile(at, {{ bit }}u));
  }
## endfor
## endif
  return prefixes;
}

// The prefix before each item.
fn down_sweep(leaves: Blocks, start: Accs) -> Blocks {
  var befores: Blocks;
## for v in range(width)
  befores[{{ v }}] = start[{{ v }}];
## endfor
## if rounds
  let blocks = up_sweep(leaves);
## for k in range(items - 1)
## for v in range(width)
## set earlier = without_lowest_bit(k + 1) * width + v
  befores[{{ (k + 1) * width + v }}] = extend(befores[{{ earlier }}], blocks[{{ k * width + v }}]);
## endfor
## endfor
## else
  // Nothing rounds, so every grouping gives the same result, and this one needs few registers.
## for i in range((items - 1) * width)
  befores[{{ i + width }}] = combine(befores[{{ i }}], leaves[{{ i }}]);
## endfor
## endif
  return befores;
}

// What each item's output is made from.
fn prefixes_of(leaves: Blocks, start: Accs) -> Blocks {
  let befores = down_sweep(leaves, start);
## if exclusive
  return befores;
## else
  return Blocks(
## for i in range(items * width)
    extend(befores[{{ i }}], leaves[{{ i }}]),
## endfor
  );
## endif
}

## if combine == "affine"
## include "scan/affine_results"
## else if splits_exponent
## include "scan/product_results"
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
  let start = prefix_before(at, own.sequence);
## if combine == "affine"
  return affine_results(own, items, down_sweep(lifted(items), start));
## else if splits_exponent
  let products = products_of(items, start, scan.is_moderate);
  return Results({% for i in range(items * width) %}encode(products[{{ i }}]), {% endfor %});
## else
  let prefixes = prefixes_of(lifted(items), start);
  return Results(
## for i in range(items * width)
    encode(finish(prefixes[{{ i }}])),
## endfor
  );
## endif
}

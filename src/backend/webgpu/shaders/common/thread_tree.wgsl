// The pairwise tree over the items in one thread's registers, for every rule but float sums.

## if not splits_exponent
// Float products have cheaper forms of these, which give the same results.
fn pair_total(a: Item, b: Item) -> Acc { return combine(lift(a), lift(b)); }
fn combine_in_thread(a: Acc, b: Acc) -> Acc { return combine(a, b); }
fn normalize_total(acc: Acc) -> Acc { return acc; }
fn extend(prefix: Acc, total: Acc) -> Acc { return combine(prefix, total); }
## endif

// For each item, the total of the largest aligned block that ends with it.
fn up_sweep(items: Items) -> array<Acc, SIZE> {
  var blocks: array<Acc, SIZE>;
## for step in tree_steps(items, width, false)
## if step.is_pair
  blocks[{{ step.left }}] = lift(items[{{ step.left }}]);
  blocks[{{ step.right }}] = pair_total(items[{{ step.left }}], items[{{ step.right }}]);
## else
  blocks[{{ step.right }}] = combine_in_thread(blocks[{{ step.left }}], blocks[{{ step.right }}]);
## endif
## endfor
  return blocks;
}

fn totals_in(blocks: array<Acc, SIZE>) -> Accs {
  return Accs(
## for v in range(width)
    normalize_total(blocks[SIZE - WIDTH + {{ v }}u]),
## endfor
  );
}

fn thread_totals(items: Items) -> Accs {
## if splits_exponent and has_subnormals and fuses
  // Splitting every factor costs more than reading it, so most threads split only their pairs.
  var seen = 0u;
## for step in tree_steps(items, width, false)
## if step.is_pair
  seen |= immoderation(items[{{ step.left }}], items[{{ step.right }}]);
## endif
## endfor
  if seen < SIGN {
    var blocks: array<Acc, SIZE>;
## for step in tree_steps(items, width, false)
## if step.is_pair
    blocks[{{ step.right }}] = moderate_pair_total(items[{{ step.left }}], items[{{ step.right }}]);
## else
    blocks[{{ step.right }}] = combine_in_thread(blocks[{{ step.left }}], blocks[{{ step.right }}]);
## endif
## endfor
    return totals_in(blocks);
  }
## endif
  return totals_in(up_sweep(items));
}

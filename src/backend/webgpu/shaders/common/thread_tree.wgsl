// The pairwise tree over the items in one thread's registers, for every rule but float sums.

alias Blocks = array<Acc, SIZE>;

## if not splits_exponent
// Float products have cheaper forms of these, which give the same results.
fn pair_total(a: Acc, b: Acc) -> Acc { return combine(a, b); }
fn combine_in_thread(a: Acc, b: Acc) -> Acc { return combine(a, b); }
fn extend(prefix: Acc, total: Acc) -> Acc { return combine(prefix, total); }
## endif

fn lifted(items: Items) -> Blocks {
  return Blocks({% for i in range(items * width) %}lift(items[{{ i }}]), {% endfor %});
}

// For each item, the total of the largest aligned block that ends with it.
fn up_sweep(leaves: Blocks) -> Blocks {
  var blocks = leaves;
## for step in tree_steps(items, width, false)
  blocks[{{ step.right }}] = {% if step.is_pair %}pair_total{% else %}combine_in_thread{% endif %}(
      blocks[{{ step.left }}], blocks[{{ step.right }}]);
## endfor
  return blocks;
}

## if splits_exponent
## include "common/thread_products"
## else
fn thread_totals(items: Items) -> Accs {
  let blocks = up_sweep(lifted(items));
  return Accs({% for v in range(width) %}blocks[SIZE - WIDTH + {{ v }}u], {% endfor %});
}
## endif

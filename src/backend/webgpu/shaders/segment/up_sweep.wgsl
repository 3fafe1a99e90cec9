// Several levels of the up-sweep of each long segment's tree, in place. In the end, each node holds
// the total of the largest aligned block of tiles that ends with it: a Fenwick tree.
//
// Blocks of `p.unit_size` chunks are done. Each holds one slot that is a multiple of that size,
// which has a thread, and that of every FANth block of a segment joins FAN blocks.

const FAN = {{ fan }}u;
const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"

fn kernel(group: u32, thread: u32) {
  let chunk = chunk_at(group * THREADS + thread);
  let block = chunk.number / p.unit_size;
  let blocks = chunks_of(chunk.tile) / p.unit_size;
  if block % FAN != 0u || block + 1u >= blocks { return; }
  let stride = p.unit_size * p.inner;
  let first = chunk.first_node + (block + 1u) * stride - p.inner;
  let count = min(FAN, blocks - block);
  var totals = array(
## for k in range(fan)
    tree[first + min({{ k }}u, count - 1u) * stride],
## endfor
  );
## if sums_floats
  var least = NONE;
## for k in range(fan)
  least = min(least, smallness(sum_in(totals[{{ k }}])));
## endfor
  if needs_checks(least) {
    for (var gap = 1u; gap < count; gap *= 2u) {
      for (var k = 2u * gap - 1u; k < count; k += 2u * gap) {
        let at = first + k * stride;
        tree[at] = combine(tree[at - gap * stride], tree[at]);
      }
    }
    return;
  }
## endif
## for step in tree_steps(fan, 1, false)
  totals[{{ step.right }}] = combine{% if sums_floats %}_unchecked{% endif %}(
      totals[{{ step.left }}], totals[{{ step.right }}]);
## endfor
## for k in range(fan)
## if k % 2 == 1
  if {{ k }}u < count { tree[first + {{ k }}u * stride] = totals[{{ k }}]; }
## endif
## endfor
}

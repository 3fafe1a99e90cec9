// Four levels of the up-sweep of each long segment's tree, in place. In the end, each cell holds the
// total of the largest aligned block of chunks that ends with it: a Fenwick tree.
//
// Blocks of `p.unit_size` chunks are done. Each holds one slot that is a multiple of that size,
// which has a thread, and that of every 16th block of a segment joins the 16.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"

fn kernel(group: u32, thread: u32) {
  let chunk = chunk_at(group * THREADS + thread);
  let block = chunk.number / p.unit_size;
  let blocks = (chunk.tile.length + ITEMS - 1u) / ITEMS / p.unit_size;
  if block % 16u != 0u || block + 1u >= blocks { return; }
  let stride = p.unit_size * p.inner;
  let first = chunk.first_cell + (block + 1u) * stride - p.inner;
  var totals = array(
## for k in range(16)
    cells[first + min({{ k }}u, blocks - block - 1u) * stride],
## endfor
  );
## for step in tree_steps(16, 1, false)
  totals[{{ step.right }}] = combine(totals[{{ step.left }}], totals[{{ step.right }}]);
## endfor
## for k in [1, 3, 5, 7, 9, 11, 13, 15]
  if block + {{ k }}u < blocks { cells[first + {{ k }}u * stride] = totals[{{ k }}]; }
## endfor
}

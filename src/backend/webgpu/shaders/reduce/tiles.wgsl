// Pairwise tree reduction of any set of axes, read where they lie. A thread totals ITEMS
// consecutive positions of WIDTH sequences in registers, and the workgroup joins its threads'
// totals. It writes the result, or partial results [tile, sequence] that this kernel reduces again.
//
// Each run of adjacent reduced axes has a tree of its own. Padded to a power of two with items that
// change nothing, the runs together are one tree, and positions are counted in that.
## include "common/block_tree"
## include "reduce/axes"
## if has_stack
## include "common/carry_stack"
## endif
## if not reads_partials
## include "common/items"
## if sums_floats
## include "common/thread_sums"
## else
## include "common/thread_tree"
## endif
## endif

struct ThreadItems {
  offset: u32,
  // What is left, from the thread's first item, of the outermost run that its items move along.
  steps: u32,
}

// `p.runs` lists (threads along the run, their stride, extent, steps for each), innermost first,
// from the run that a thread's items do not cover.
fn locate(thread_row: u32) -> ThreadItems {
  var rest = thread_row;
  var found = ThreadItems(0u, NONE);
  for (var d = 0u; d < p.runs_rank; d++) {
    let run = p.runs[d];
    var index = rest;
    if d + 1u < p.runs_rank {
      index = rest % run.x;
      rest /= run.x;
    }
    let left = run.z - min(index * run.w, run.z);
    found.offset += index * run.y;
    if d == 0u || left == 0u { found.steps = left; }
    if p.runs_rank == 1u { break; }
  }
  return found;
}

## if contiguous
## include "common/contiguous"

fn totals_at(first: u32, step: u32, steps: u32) -> Accs {
  return thread_totals(padded(load_contiguous(first, 0u, step), steps));
}
## else
// `p.items` lists each item's (offset, step along that outermost run). The step is NONE where the
// item is padding in a run further in.
fn totals_at(first: u32, step: u32, steps: u32) -> Accs {
## for k in range(items)
  let present{{ k }} = p.items[{{ k }}].y < steps;
  let stored{{ k }} = input_load(select(first, first + p.items[{{ k }}].x, present{{ k }}));
## endfor
## if reads_partials
  var totals = array(
## for k in range(items)
    select(identity(), stored{{ k }}[0], present{{ k }}),
## endfor
  );
## for step in tree_steps(items, 1, false)
  totals[{{ step.right }}] = combine(totals[{{ step.left }}], totals[{{ step.right }}]);
## endfor
  return Accs(totals[ITEMS - 1u]);
## else
  return thread_totals(Items(
## for k in range(items)
## for v in range(width)
    select(neutral(), item_of(decode(stored{{ k }}[{{ v }}]), 0u, step + {{ k }}u), present{{ k }}),
## endfor
## endfor
  ));
## endif
}
## endif

fn kernel(group: u32, thread: u32) {
  let tile = min(group / p.chains, p.last_tile);
  let first_vector = (group - tile * p.chains) * threads_across();
  let vectors = min(threads_across(), p.vectors - first_vector);

  // A thread may stand for several. Nothing is loaded while a tree is built, so fewer trees keep
  // memory busier.
  let parts = p.thread_rows * threads_across();
  for (var part = thread; part < parts; part += THREADS) {
    let coords = coords_of(part);
    let own = locate(tile * p.thread_rows + coords.row);
    var totals = identities();
    if coords.across < vectors && own.steps > 0u {
      let first = p.input_base + kept_offset(first_vector + coords.across) + own.offset;
      totals = totals_at(first, (tile * p.thread_rows + coords.row) * ITEMS, own.steps);
    }
    set_totals(coords, totals);
    if parts <= THREADS { break; }
  }
  build_block_tree(thread);

  for (var i = thread; i < vectors * WIDTH; i += THREADS) {
    let sequence = first_vector * WIDTH + i;
    var total = tile_total(i);
## if has_stack
    total = merge_with_stack(sequence, total);
## endif
    let at = p.output_base + tile * p.vectors * WIDTH + sequence;
    output_set(at, {% if finishes %}encode(finish(total)){% else %}total{% endif %});
    if tile_sequences() <= THREADS { break; }
  }
}

// Sequential reduction. A thread folds WIDTH neighbouring sequences from left to right, with LOADS
// vectors in flight, and writes their results.
//
// It walks the innermost reduced axis, of `p.length` steps, once for each position along the other
// reduced axes, which are in `p.repeated`. `p.kept` has the kept axes before the walked one, and
// those after it are `p.vectors` vectors of columns.
## include "common/carries"
## include "reduce/step"
## include "reduce/axes"

const LOADS = {{ loads }}u;

## if along > 1
// A contiguous row is read in aligned vectors, whatever its own alignment, and trimmed at its ends.
fn walk(before: Accs, start: u32) -> Accs {
  const VECTOR = {{ along }}u;
  let last = (start + p.length - 1u) / VECTOR;
  var acc = before[0];
  for (var at = start / VECTOR; at <= last; at += LOADS) {
## for k in range(loads)
    let stored{{ k }} = input_load(min(at + {{ k }}u, last) * VECTOR);
## endfor
    let first = at * VECTOR - start;
## for k in range(loads)
## for e in range(along)
    acc = advance_within(acc, stored{{ k }}[{{ e }}], first + {{ k * along + e }}u);
## endfor
## endfor
  }
  return Accs(acc);
}
## else
fn walk(before: Accs, start: u32) -> Accs {
  var accs = before;
  for (var step = 0u; step < p.length; step += LOADS) {
## for k in range(loads)
    let stored{{ k }} = input_load(start + min(step + {{ k }}u, p.length - 1u) * p.step_stride);
## endfor
## for k in range(loads)
## for v in range(width)
    accs[{{ v }}] = advance_within(accs[{{ v }}], stored{{ k }}[{{ v }}], step + {{ k }}u);
## endfor
## endfor
  }
  return accs;
}
## endif

fn kernel(group: u32, thread: u32) {
  let index = group * THREADS + thread;
  let outer = index / p.vectors;
  if outer >= p.outer { return; }
  let first = p.input_base + index % p.vectors * WIDTH;
  var accs = begin(index * WIDTH);
## if one_walk
  accs = walk(accs, first + outer * p.kept[0].y);
## else
  let start = first + kept_offset(outer);
  for (var i = 0u; i < p.repeats; i++) { accs = walk(accs, start + repeated_offset(i)); }
## endif
  commit(index * WIDTH, accs);
}

// Sequential reduction of [p.outer, p.length, p.inner], for small elements that do not line up in
// words. A thread folds the WIDTH sequences of one vector of the output, and reads their elements
// one by one.
## include "common/carries"
## include "reduce/step"

fn kernel(group: u32, thread: u32) {
  let sequence = (group * THREADS + thread) * WIDTH;
  if sequence >= p.outer * p.inner { return; }
  var column = sequence % p.inner;
  var top = p.input_base + sequence / p.inner * p.length * p.inner + column;
## for v in range(width)
  let top{{ v }} = min(top, p.last_top);
  column = select(column + 1u, 0u, column + 1u == p.inner);
  top += select(1u, (p.length - 1u) * p.inner + 1u, column == 0u);
## endfor

  var accs = begin(sequence);
  for (var step = 0u; step < p.length; step += {{ loads }}u) {
## for k in range(loads)
    let down{{ k }} = min(step + {{ k }}u, p.length - 1u) * p.inner;
    let stored{{ k }} = array(
## for v in range(width)
      input_get(top{{ v }} + down{{ k }}),
## endfor
    );
## endfor
## for k in range(loads)
## for v in range(width)
    accs[{{ v }}] = advance_within(accs[{{ v }}], stored{{ k }}[{{ v }}], step + {{ k }}u);
## endfor
## endfor
  }
  commit(sequence, accs);
}

// Reduces any set of axes where they lie. One reduced axis, of `p.length` steps, is walked by the
// `p.thread_rows` threads of a column in turn. The axes after it are `p.vectors` vectors of columns. Those
// before it are listed as (extent, stride), innermost first: the kept ones in `p.kept`, and the
// reduced ones, whose every position is one repeat of the walk, in `p.repeated`.
//
// A long sequence is shared between `p.parts` workgroups, whose partial results [outer, part, column]
// this kernel then reduces again. With one thread row and one part, the fold is in order.
## include "common/carries"
## if shares
## include "common/block_scan"
## endif

## if reads_partials
alias Term = Acc;
fn term_of(stored: Acc) -> Term { return stored; }
fn no_term() -> Term { return identity(); }
fn fold4(acc: Acc, a: Term, b: Term, c: Term, d: Term) -> Acc {
  return combine(acc, combine(combine(a, b), combine(c, d)));
}
## else
alias Term = Item;
fn term_of(stored: Bits) -> Term { return decode(stored); }
fn no_term() -> Term { return neutral(); }
fn fold4(acc: Acc, a: Term, b: Term, c: Term, d: Term) -> Acc { return advance4(acc, a, b, c, d); }
## endif

## for axes in ["kept", "repeated"]
fn {{ axes }}_offset(index: u32) -> u32 {
  var rest = index;
  var offset = 0u;
  for (var d = 0u; d + 1u < p.{{ axes }}_rank; d++) {
    offset += rest % p.{{ axes }}[d].x * p.{{ axes }}[d].y;
    rest /= p.{{ axes }}[d].x;
  }
  return offset + rest * p.{{ axes }}[p.{{ axes }}_rank - 1u].y;
}
## endfor

const LOADS = {{ loads }}u;

## if along > 1
// A row is read in aligned vectors, whatever its own alignment, and trimmed at both ends.
const VECTOR = {{ along }}u;

fn fold_repeat(before: Carries, start: u32, vector: u32, part: u32, thread_row: u32) -> Carries {
  let end = min((start + p.length + VECTOR - 1u) / VECTOR, start / VECTOR + (part + 1u) * p.span);
  let limit = min(p.length, end * VECTOR - start);
  var carry = before[0];
  for (var at = start / VECTOR + part * p.span + thread_row; at < end; at += LOADS * p.thread_rows) {
## for k in range(loads)
    let stored{{ k }} = input_load(min(at + {{ k }}u * p.thread_rows, end - 1u) * VECTOR);
    var terms{{ k }} = array({% for e in range(along) %}term_of(stored{{ k }}[{{ e }}]), {% endfor %});
## endfor
    if at * VECTOR < start || (at + (LOADS - 1u) * p.thread_rows + 1u) * VECTOR > start + limit {
## for k in range(loads)
      let first{{ k }} = (at + {{ k }}u * p.thread_rows) * VECTOR - start;
## for e in range(along)
      terms{{ k }}[{{ e }}] = select(no_term(), terms{{ k }}[{{ e }}], first{{ k }} + {{ e }}u < limit);
## endfor
## endfor
    }
    var local = open(carry);
## for k in range(loads)
## for e in range(along)
## if e % 4 == 3
    local = fold4(local{% for i in [3, 2, 1, 0] %}, terms{{ k }}[{{ e - i }}]{% endfor %});
## endif
## endfor
## endfor
    carry = close(carry, local);
  }
  return Carries(carry);
}
## else if stacked
// WIDTH rows are taken for one, and read in aligned vectors. The walk is trimmed at both ends.
fn fold_repeat(before: Carries, start: u32, vector: u32, part: u32, thread_row: u32) -> Carries {
  let end = min(p.length, (part + 1u) * p.span);
  let own = vector * WIDTH - start % WIDTH;
  let limit = min(p.stacked_size, end * p.step_stride + own);
  let stride = p.thread_rows * p.step_stride;
  var carries = before;
  for (var at = part * p.span + thread_row; at < end; at += LOADS * p.thread_rows) {
    let first = at * p.step_stride + own;
## for k in range(loads)
    let stored{{ k }} = input_load(min(start + first + {{ k }}u * stride, start + p.stacked_size - 1u) & ~(WIDTH - 1u));
    var terms{{ k }} = array({% for v in range(width) %}term_of(stored{{ k }}[{{ v }}]), {% endfor %});
## endfor
    if first >= limit || first + (LOADS - 1u) * stride + WIDTH > limit {
## for k in range(loads)
## for v in range(width)
      terms{{ k }}[{{ v }}] = select(no_term(), terms{{ k }}[{{ v }}], first + {{ k }}u * stride + {{ v }}u < limit);
## endfor
## endfor
    }
## for v in range(width)
    {
      var local = open(carries[{{ v }}]);
## for k in range(loads)
## if k % 4 == 3
      local = fold4(local{% for i in [3, 2, 1, 0] %}, terms{{ k - i }}[{{ v }}]{% endfor %});
## endif
## endfor
      carries[{{ v }}] = close(carries[{{ v }}], local);
    }
## endfor
  }
  return carries;
}
## else
fn fold_repeat(before: Carries, start: u32, vector: u32, part: u32, thread_row: u32) -> Carries {
  let end = min(p.length, (part + 1u) * p.span);
  let top = start + vector * WIDTH;
  var carries = before;
  for (var at = part * p.span + thread_row; at < end; at += LOADS * p.thread_rows) {
## for k in range(loads)
    let stored{{ k }} = input_load(top + min(at + {{ k }}u * p.thread_rows, end - 1u) * p.step_stride);
## endfor
## for v in range(width)
    {
      var local = open(carries[{{ v }}]);
## for k in range(loads)
      let term{{ k }} = select(no_term(), term_of(stored{{ k }}[{{ v }}]), at + {{ k }}u * p.thread_rows < end);
## if loads < 4
      local = advance(local, term{{ k }});
## else if k % 4 == 3
      local = fold4(local, term{{ k - 3 }}, term{{ k - 2 }}, term{{ k - 1 }}, term{{ k }});
## endif
## endfor
      carries[{{ v }}] = close(carries[{{ v }}], local);
    }
## endfor
  }
  return carries;
}
## endif

fn fold_part(before: Carries, outer: u32, vector: u32, part: u32, thread_row: u32) -> Carries {
## if one_repeat
  return fold_repeat(before, p.input_base + outer * p.kept[0].y, vector, 0u, thread_row);
## else
  let start = p.input_base + kept_offset(outer);
  let first_repeat = part / p.spans * p.repeats_per_part;
  var carries = before;
  for (var repeat = first_repeat; repeat < min(p.repeats, first_repeat + p.repeats_per_part); repeat++) {
    carries = fold_repeat(carries, start + repeated_offset(repeat), vector, part % p.spans, thread_row);
  }
  return carries;
## endif
}

fn commit_vector(row: u32, outer: u32, vector: u32, carries: Carries) {
## if stacked
  // The vectors began a few columns early.
  let own = p.step_stride + vector * WIDTH - (p.input_base + kept_offset(outer)) % WIDTH;
## for v in range(width)
  carry_out_set(p.carry_out_base + row * p.step_stride + (own + {{ v }}u) % p.step_stride, total(carries[{{ v }}]));
## endfor
## else
  commit((row * p.vectors + vector) * WIDTH, carries);
## endif
}

fn kernel(group: u32, thread: u32) {
  let parts = {% if one_repeat %}1u{% else %}p.parts{% endif %};
## if shares
  let coords = coords_of(thread);
  let vector = group % p.strips * p.columns + coords.column;
  let row = group / p.strips * p.slabs + coords.slab;
  let live = coords.slab < p.slabs && row < p.outer * parts && vector < p.vectors;
  var own = identities();
  if live {
    let fresh = Carries({% for v in range(width) %}carry_of(identity()), {% endfor %});
    own = totals(fold_part(fresh, row / parts, vector, row % parts, coords.thread_row));
  }
  let folded = block_scan(coords, p.thread_rows, own);
  if live && coords.thread_row + 1u == p.thread_rows {
    commit_vector(row, row / parts, vector, absorb_all(begin((row * p.vectors + vector) * WIDTH), folded));
  }
## else
  let index = group * THREADS + thread;
  let row = index / p.vectors;
  if row >= p.outer * parts { return; }
  let vector = index % p.vectors;
  commit_vector(row, row / parts, vector, fold_part(begin(index * WIDTH), row / parts, vector, row % parts, 0u));
## endif
}

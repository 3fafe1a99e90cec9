// Reduces any set of axes where they lie. One reduced axis, of `p.length` steps, is walked by the
// `p.segments` threads of a column in turn. The axes after it are `p.packs` packs of columns. Those
// before it are listed as (extent, stride), innermost first: the kept ones in `p.kept`, and the
// reduced ones, whose every position is one run of steps, in `p.repeated`.
//
// A long lane is shared between `p.parts` workgroups, whose partial results [outer, part, column]
// this kernel then reduces again. With one segment and one part, the fold is in order.
## include "common/ends"
## if shares
## include "common/seats"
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
// A row is read in aligned packs, whatever its own alignment, and trimmed at both ends.
const PACK = {{ along }}u;

fn fold_run(before: Carries, start: u32, pack: u32, part: u32, segment: u32) -> Carries {
  let end = min((start + p.length + PACK - 1u) / PACK, start / PACK + (part + 1u) * p.span);
  let limit = min(p.length, end * PACK - start);
  var carry = before[0];
  for (var at = start / PACK + part * p.span + segment; at < end; at += LOADS * p.segments) {
## for k in range(loads)
    let stored{{ k }} = input_load(min(at + {{ k }}u * p.segments, end - 1u) * PACK);
    var terms{{ k }} = array({% for e in range(along) %}term_of(stored{{ k }}[{{ e }}]), {% endfor %});
## endfor
    if at * PACK < start || (at + (LOADS - 1u) * p.segments + 1u) * PACK > start + limit {
## for k in range(loads)
      let first{{ k }} = (at + {{ k }}u * p.segments) * PACK - start;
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
// WIDTH rows are taken for one, and read in aligned packs. The run is trimmed at both ends.
fn fold_run(before: Carries, start: u32, pack: u32, part: u32, segment: u32) -> Carries {
  let end = min(p.length, (part + 1u) * p.span);
  let own = pack * WIDTH - start % WIDTH;
  let limit = min(p.stacked_size, end * p.step_stride + own);
  let stride = p.segments * p.step_stride;
  var carries = before;
  for (var at = part * p.span + segment; at < end; at += LOADS * p.segments) {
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
fn fold_run(before: Carries, start: u32, pack: u32, part: u32, segment: u32) -> Carries {
  let end = min(p.length, (part + 1u) * p.span);
  let top = start + pack * WIDTH;
  var carries = before;
  for (var at = part * p.span + segment; at < end; at += LOADS * p.segments) {
## for k in range(loads)
    let stored{{ k }} = input_load(top + min(at + {{ k }}u * p.segments, end - 1u) * p.step_stride);
## endfor
## for v in range(width)
    {
      var local = open(carries[{{ v }}]);
## for k in range(loads)
      let term{{ k }} = select(no_term(), term_of(stored{{ k }}[{{ v }}]), at + {{ k }}u * p.segments < end);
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

fn fold_part(before: Carries, outer: u32, pack: u32, part: u32, segment: u32) -> Carries {
## if one_run
  return fold_run(before, p.input_base + outer * p.kept[0].y, pack, 0u, segment);
## else
  let start = p.input_base + kept_offset(outer);
  let first_run = part / p.spans * p.runs_per_part;
  var carries = before;
  for (var run = first_run; run < min(p.runs, first_run + p.runs_per_part); run++) {
    carries = fold_run(carries, start + repeated_offset(run), pack, part % p.spans, segment);
  }
  return carries;
## endif
}

fn commit_pack(row: u32, outer: u32, pack: u32, carries: Carries) {
## if stacked
  // The packs began a few columns early.
  let own = p.step_stride + pack * WIDTH - (p.input_base + kept_offset(outer)) % WIDTH;
## for v in range(width)
  result_set(p.result_base + row * p.step_stride + (own + {{ v }}u) % p.step_stride, total(carries[{{ v }}]));
## endfor
## else
  commit((row * p.packs + pack) * WIDTH, carries);
## endif
}

fn kernel(group: u32, thread: u32) {
  let parts = {% if one_run %}1u{% else %}p.parts{% endif %};
## if shares
  let seat = seat_of(thread);
  let pack = group % p.strips * p.columns + seat.column;
  let row = group / p.strips * p.slabs + seat.slab;
  let live = seat.slab < p.slabs && row < p.outer * parts && pack < p.packs;
  var own = identities();
  if live {
    let fresh = Carries({% for v in range(width) %}carry_of(identity()), {% endfor %});
    own = totals(fold_part(fresh, row / parts, pack, row % parts, seat.segment));
  }
  let folded = scan_segments(seat, p.segments, own);
  if live && seat.segment + 1u == p.segments {
    commit_pack(row, row / parts, pack, absorb_all(begin((row * p.packs + pack) * WIDTH), folded));
  }
## else
  let index = group * THREADS + thread;
  let row = index / p.packs;
  if row >= p.outer * parts { return; }
  let pack = index % p.packs;
  commit_pack(row, row / parts, pack, fold_part(begin(index * WIDTH), row / parts, pack, row % parts, 0u));
## endif
}

// The raking block scan in the middle of scan/flat_tiles: from each thread's totals to the totals
// before it. Each of the first few threads takes one column of the totals of RAKE threads.

const RAKE = {{ rake }}u;
const RAKING_ROWS = (THREADS + RAKE - 1u) / RAKE;

fn position_of(step: u32) -> u32 { return (step + p.phase) % p.length; }

// How many steps after one at `position` in its sequence the next sequence starts.
fn head_after(position: u32) -> u32 {
  return select(p.length - position, 0u, position == 0u);
}

var<workgroup> thread_totals: array<array<array<Acc, COLUMNS>, RAKE>, RAKING_ROWS>;
var<workgroup> earlier_tiles: array<Acc, COLUMNS>;

// `sums` are of the steps since the last start of a sequence, and so is the result. A thread
// `follows` earlier tiles if its first sequence started in one.
fn totals_before(tile: u32, thread: u32, sums: array<Acc, COLUMNS>, follows: bool) -> array<Acc, COLUMNS> {
  thread_totals[thread / RAKE][thread % RAKE] = sums;
  workgroupBarrier();

  // Even one column is not visibly so: NVIDIA's compiler handles a constant one badly.
  let coords = ThreadCoords(thread, thread % COLUMNS + (thread & p.zero), thread / COLUMNS, u32(thread / COLUMNS >= p.thread_rows));
  let rakes = coords.thread_row < RAKING_ROWS;
  var heads = 0u;  // A bit for each thread in which a sequence starts.
  var own = identity();
  var sequence_thread_rows = 0u;
  if rakes {
    let position = position_of(tile * p.tile_steps + coords.thread_row * RAKE * ITEMS_PER_THREAD);
    var head = head_after(position);
## for r in range(rake)
    if THREADS % RAKE == 0u || {{ r }}u < THREADS % RAKE || coords.thread_row + 1u < RAKING_ROWS {
      let sum = thread_totals[coords.thread_row][{{ r }}][coords.column];
      own = {% if r == 0 %}sum{% else %}select(combine(own, sum), sum, head < ITEMS_PER_THREAD){% endif %};
      heads |= u32(head < ITEMS_PER_THREAD) << {{ r }}u;
      head += select(0u, p.length, head < ITEMS_PER_THREAD) - ITEMS_PER_THREAD;
    }
## endfor
    sequence_thread_rows = select(min((position + RAKE * ITEMS_PER_THREAD - 1u) / (RAKE * ITEMS_PER_THREAD), coords.thread_row), 0u, heads != 0u);
  }
  block_scan(ThreadCoords(thread, 0u, sequence_thread_rows, 0u), p.sequence_thread_rows, Accs(own));

## if mode == "totals" or mode == "single_pass"
  let tile_total = publish_total(0u, tile, coords, column_total(coords, RAKING_ROWS));
## endif

## if mode == "totals"
  return sums;
## else
  if rakes {
    var before = cell_above(coords, 1u)[0];
## for r in range(rake)
    {
      let sum = thread_totals[coords.thread_row][{{ r }}][coords.column];
      thread_totals[coords.thread_row][{{ r }}][coords.column] = before;
      before = select(combine(before, sum), sum, (heads >> {{ r }}u) % 2u == 1u);
    }
## endfor
  }
## if mode == "alone"
  workgroupBarrier();
  return thread_totals[thread / RAKE][thread % RAKE];
## else
  let earlier = look_back(0u, tile, coords, {% if mode == "single_pass" %}tile_total{% else %}identities(){% endif %});
  var befores = thread_totals[thread / RAKE][thread % RAKE];
## if columns > 1
  if thread < COLUMNS { earlier_tiles[thread] = earlier[0]; }
  workgroupBarrier();
## endif
  if follows {
## for v in range(columns)
    befores[{{ v }}] = combine({% if columns > 1 %}earlier_tiles[{{ v }}]{% else %}earlier[0]{% endif %}, befores[{{ v }}]);
## endfor
  }
  return befores;
## endif
## endif
}

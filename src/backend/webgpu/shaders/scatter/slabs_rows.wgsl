// Totals one chunk of the rows of a ScatterND, for scatter/slabs_combine. A workgroup owns a strip
// of ROWS rows of data. It sorts the steps that go there by row, with a counting sort in its own
// memory, and a warp then folds each row's run in registers. All warps share a long run, so skewed
// indices cost little. A warp is just 32 neighbouring threads, each with a vector of columns.
## include "scatter/tile"
## include "sort/radix_sort_prefix"

const WARPS = THREADS / 32u;
const ROWS = {{ rows }}u;
const STEPS = 8u * THREADS;
// Of the masks of one row, and of those that one thread lists.
const WORDS = STEPS / 32u;
const OWN_WORDS = {{ own_words }}u;
const LONG_RUN = 64u;

// [row, word], with a bit for each step. Later, the warps' shares of a long run.
var<workgroup> masks: array<atomic<u32>, max(OWN_WORDS, WIDTH) * THREADS>;
var<workgroup> scratch: array<atomic<u32>, THREADS>;  // The block scan's.
var<workgroup> sorted: array<atomic<u32>, STEPS / 2u>;  // Two steps to a word.
var<workgroup> run_starts: array<u32, ROWS + 1u>;

fn run_of(row: u32) -> vec2u { return vec2u(run_starts[row], run_starts[row + 1u]); }

fn step_at(place: u32) -> u32 {
  return extractBits(atomicLoad(&sorted[place / 2u]), place % 2u * 16u, 16u);
}

fn sort_steps(first_step: u32, first_row: u32, thread: u32) {
## for k in range(8)
  let step{{ k }} = first_step + {{ k }}u * THREADS + thread;
  let index{{ k }} = checked_index_at(p.indices_base + min(step{{ k }}, p.length - 1u));
  let row{{ k }} = slot_of(index{{ k }}) - first_row;
## endfor
## for w in range(own_words)
  atomicStore(&masks[{{ w }}u * THREADS + thread], 0u);
## endfor
## for w in range(4)
  atomicStore(&sorted[{{ w }}u * THREADS + thread], 0u);
## endfor
  workgroupBarrier();
## for k in range(8)
  if (row{{ k }} < ROWS) & (step{{ k }} < p.length) {
    atomicOr(&masks[row{{ k }} * WORDS + {{ k }}u * WARPS + thread / 32u], 1u << (thread % 32u));
  }
## endfor
  workgroupBarrier();

  let first_word = thread * OWN_WORDS;
  var count = 0u;
## for w in range(own_words)
  var mask{{ w }} = atomicLoad(&masks[first_word + {{ w }}u]);
  count += countOneBits(mask{{ w }});
## endfor
  var place = sum_before(thread, count);
  if first_word % WORDS == 0u { run_starts[first_word / WORDS] = place; }
  if thread == THREADS - 1u { run_starts[ROWS] = place + count; }
## for w in range(own_words)
  for (; mask{{ w }} != 0u; mask{{ w }} &= mask{{ w }} - 1u) {
    let step = (first_word % WORDS + {{ w }}u) * 32u + firstTrailingBit(mask{{ w }});
    atomicOr(&sorted[place / 2u], step << (place % 2u * 16u));
    place++;
  }
## endfor
  workgroupBarrier();
}

// Where a thread's columns start: in the chunk's updates, and in the totals of the workgroup's
// rows. It stores the totals of the first `rows` of those.
struct Strip {
  updates: u32,
  totals: u32,
  rows: u32,
}

fn store_totals(strip: Strip, row: u32, made: array<u32, WIDTH>) {
  if row < strip.rows { partials_store(strip.totals + row * p.inner, made); }
}

## if combine == "replace"
// A total is the rank of the last update, or 0.
fn total_rows(strip: Strip, thread: u32) {
  for (var row = thread / 32u; row < ROWS; row += WARPS) {
    let run = run_of(row);
    let last = strip.updates + step_at(max(run.y, 1u) - 1u) * p.inner;
    store_totals(strip, row, array(
      {% for v in range(width) %}select(0u, last + {{ v + 1 }}u, run.x < run.y), {% endfor %}
    ));
  }
}
## else
var<workgroup> long_rows: u32;  // A bit for each.

fn fold_run(strip: Strip, run: vec2u) -> Accs {
  var carries = Carries({% for v in range(width) %}carry_of(identity()), {% endfor %});
  for (var place = run.x; place < run.y; place += 8u) {
## for k in range(8)
    let stored{{ k }} =
        updates_load(strip.updates + step_at(min(place + {{ k }}u, run.y - 1u)) * p.inner);
## endfor
## for v in range(width)
    var acc{{ v }} = open(carries[{{ v }}]);
## for k in range(8)
    acc{{ v }} = advance(
        acc{{ v }}, select(neutral(), decode(stored{{ k }}[{{ v }}]), place + {{ k }}u < run.y));
## endfor
    carries[{{ v }}] = close(carries[{{ v }}], acc{{ v }});
## endfor
  }
  return totals(carries);
}

fn is_long(row: u32) -> bool { return run_of(row).y - run_of(row).x > LONG_RUN; }

fn total_rows(strip: Strip, thread: u32) {
  let warp = thread / 32u;
  for (var row = warp; row < ROWS; row += WARPS) {
    if !is_long(row) { store_totals(strip, row, fold_run(strip, run_of(row))); }
  }
  if thread == 0u {
    long_rows = 0u{% for r in range(rows) %} | (u32(is_long({{ r }}u)) << {{ r }}u){% endfor %};
  }
  for (var left = workgroupUniformLoad(&long_rows); left != 0u; left &= left - 1u) {
    let run = run_of(firstTrailingBit(left));
    var sum = fold_run(strip, run.x + (run.y - run.x) * vec2u(warp, warp + 1u) / WARPS);
    workgroupBarrier();
## for v in range(width)
    atomicStore(&masks[{{ v }}u * THREADS + thread], sum[{{ v }}]);
## endfor
    workgroupBarrier();
    if warp == 0u {
      for (var other = thread + 32u; other < THREADS; other += 32u) {
        sum = join(sum, Accs(
          {% for v in range(width) %}atomicLoad(&masks[{{ v }}u * THREADS + other]), {% endfor %}
        ));
      }
      store_totals(strip, firstTrailingBit(left), sum);
    }
  }
}
## endif

fn kernel(group: u32, thread: u32) {
  if is_cancelled() { return; }
  let column = (group % p.strips * 32u + thread % 32u) * WIDTH;
  let first_row = group / p.strips % p.parts * ROWS;
  let chunk = group / p.strips / p.parts;
  sort_steps(chunk * STEPS, first_row, thread);
  report_indices(group, thread);
  total_rows(Strip(p.updates_base + chunk * STEPS * p.inner + min(column, p.inner - WIDTH),
                   (chunk * p.slots + first_row) * p.inner + column,
                   select(0u, p.slots - first_row, column < p.inner)), thread);
}

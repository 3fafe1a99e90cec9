// Passes a contiguous tile between memory order and the threads' runs, a window at a time.
## include "common/stage"

// A thread's run, as positions from the start of the tile's first cache line.
struct Run {
  first: u32,
  stride: u32,
  steps: u32,
}

// The tile is `height` steps from `start`, of the slabs from `outer`.
fn tile_span(base: u32, outer: u32, start: u32, height: u32, reversed: bool) -> Span {
  let row = select(start, p.length - start - height, reversed);
  return Span(base + outer * p.slab_stride + row * p.columns,
              min(p.slabs, p.outer - outer) * height * p.columns);
}

fn run_of(seat: Seat, lead: u32, height: u32, steps: u32, reversed: bool) -> Run {
  let row = select(seat.segment * ROWS, height - 1u - seat.segment * ROWS, reversed);
  return Run(lead + (seat.slab * height + row) * p.columns + seat.column,
             select(p.columns, 0u - p.columns, reversed), steps);
}

fn meets_window(run: Run, start: u32) -> bool {
  let last = run.first + (run.steps - 1u) * run.stride;
  return run.steps > 0u && max(run.first, last) >= start && min(run.first, last) < start + STAGE;
}

fn items_of(row: Item, blind: u32) -> array<Item, 1> { return array(row); }

alias Results = array<array<Bits, 1>, ROWS>;

// Items past the run's end are unspecified.
fn read_run(span: Span, run: Run, thread: u32) -> array<Item, ROWS> {
## for w in range(windows)
  let window{{ w }} = fetch_window(span, {{ w }}u * STAGE, thread);
## endfor
  var items: array<Item, ROWS>;
## for w in range(windows)
## if w > 0
  workgroupBarrier();
## endif
  stage_window(window{{ w }}, thread);
  workgroupBarrier();
  if meets_window(run, {{ w }}u * STAGE) {
    let first = run.first - {{ w }}u * STAGE;
## for k in range(rows)
    if first + {{ k }}u * run.stride < STAGE { items[{{ k }}] = staged_item(first + {{ k }}u * run.stride); }
## endfor
  }
## endfor
  return items;
}

fn write_run(span: Span, run: Run, results: Results, thread: u32) {
  for (var start = 0u; start < {{ windows }}u * STAGE; start += STAGE) {
    if meets_window(run, start) {
      let first = run.first - start;
## for k in range(rows)
      if ({{ k }}u < run.steps) & (first + {{ k }}u * run.stride < STAGE) { stage_result(first + {{ k }}u * run.stride, results[{{ k }}][0]); }
## endfor
    }
    workgroupBarrier();
    unstage_window(span, start, 0u, thread);
    workgroupBarrier();
  }
}

// Passes a contiguous tile between memory order and the threads' items, a time slice at a time.
## include "common/stage"

// A thread's items, as positions from the start of the tile's first cache line.
struct ThreadItems {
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

fn thread_items_of(coords: ThreadCoords, lead: u32, height: u32, steps: u32, reversed: bool) -> ThreadItems {
  let row = select(coords.thread_row * ROWS, height - 1u - coords.thread_row * ROWS, reversed);
  return ThreadItems(lead + (coords.slab * height + row) * p.columns + coords.column,
             select(p.columns, 0u - p.columns, reversed), steps);
}

fn meets_time_slice(own: ThreadItems, start: u32) -> bool {
  let last = own.first + (own.steps - 1u) * own.stride;
  return own.steps > 0u && max(own.first, last) >= start && min(own.first, last) < start + STAGE;
}

fn items_of(row: Item, barrier: u32) -> array<Item, 1> { return array(row); }

alias Results = array<array<Bits, 1>, ROWS>;

// Items past `own.steps` are unspecified.
fn read_items(span: Span, own: ThreadItems, thread: u32) -> array<Item, ROWS> {
## for w in range(time_slices)
  let time_slice{{ w }} = fetch_time_slice(span, {{ w }}u * STAGE, thread);
## endfor
  var items: array<Item, ROWS>;
## for w in range(time_slices)
## if w > 0
  workgroupBarrier();
## endif
  stage_time_slice(time_slice{{ w }}, thread);
  workgroupBarrier();
  if meets_time_slice(own, {{ w }}u * STAGE) {
    let first = own.first - {{ w }}u * STAGE;
## for k in range(rows)
    if first + {{ k }}u * own.stride < STAGE { items[{{ k }}] = staged_item(first + {{ k }}u * own.stride); }
## endfor
  }
## endfor
  return items;
}

fn write_items(span: Span, own: ThreadItems, results: Results, thread: u32) {
  for (var start = 0u; start < {{ time_slices }}u * STAGE; start += STAGE) {
    if meets_time_slice(own, start) {
      let first = own.first - start;
## for k in range(rows)
      if ({{ k }}u < own.steps) & (first + {{ k }}u * own.stride < STAGE) { stage_result(first + {{ k }}u * own.stride, results[{{ k }}][0]); }
## endfor
    }
    workgroupBarrier();
    unstage_time_slice(span, start, 0u, thread);
    workgroupBarrier();
  }
}

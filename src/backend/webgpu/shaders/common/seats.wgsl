// A workgroup is `p.slabs` independent slabs, each of `p.segments` by `p.columns` threads. The
// threads of a column share their lanes. Threads past the last slab only attend the barriers.

struct Seat {
  thread: u32,
  column: u32,
  segment: u32,
  slab: u32,
}

fn seat_of(thread: u32) -> Seat {
  let row = thread / p.columns;
  return Seat(thread, thread % p.columns, row % p.segments, row / p.segments);
}

var<workgroup> cells: array<Accs, THREADS>;

fn cell_above(seat: Seat, distance: u32) -> Accs {
  if seat.segment < distance { return identities(); }
  return cells[seat.thread - distance * p.columns];
}

// An inclusive scan over the first `count` segments of each column, in a tree that depends on
// nothing but `count`. The results are also left in `cells`.
fn scan_segments(seat: Seat, count: u32, own: Accs) -> Accs {
  var value = own;
  for (var reach = 1u; ; reach *= 4u) {
    workgroupBarrier();
    cells[seat.thread] = value;
    workgroupBarrier();
    if reach >= count { break; }
    if seat.segment >= reach && seat.segment < count {
      value = join(join(cell_above(seat, 3u * reach), cell_above(seat, 2u * reach)),
                   join(cell_above(seat, reach), value));
    }
  }
  return value;
}

// After `scan_segments` in a workgroup of one slab: the total of this thread's column.
fn column_total(seat: Seat, count: u32) -> Accs {
  return cells[(count - 1u) * p.columns + seat.column];
}

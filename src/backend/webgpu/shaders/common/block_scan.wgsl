// A workgroup is `p.slabs` independent slabs, each of `p.segments` by `p.columns` threads. The
// threads of a column share their sequences. Threads past the last slab only attend the barriers.

struct ThreadCoords {
  thread: u32,
  column: u32,
  thread_row: u32,
  slab: u32,
}

fn coords_of(thread: u32) -> ThreadCoords {
  let row = thread / p.columns;
  return ThreadCoords(thread, thread % p.columns, row % p.thread_rows, row / p.thread_rows);
}

var<workgroup> cells: array<Accs, THREADS>;

fn cell_above(coords: ThreadCoords, distance: u32) -> Accs {
  if coords.thread_row < distance { return identities(); }
  return cells[coords.thread - distance * p.columns];
}

// An inclusive scan over the first `count` segments of each column, in a tree that depends on
// nothing but `count`. The results are also left in `cells`.
fn block_scan(coords: ThreadCoords, count: u32, own: Accs) -> Accs {
  var value = own;
  for (var distance = 1u; ; distance *= 4u) {
    workgroupBarrier();
    cells[coords.thread] = value;
    workgroupBarrier();
    if distance >= count { break; }
    if coords.thread_row >= distance && coords.thread_row < count {
      value = join(join(cell_above(coords, 3u * distance), cell_above(coords, 2u * distance)),
                   join(cell_above(coords, distance), value));
    }
  }
  return value;
}

// After `block_scan` in a workgroup of one slab: the total of this thread's column.
fn column_total(coords: ThreadCoords, count: u32) -> Accs {
  return cells[(count - 1u) * p.columns + coords.column];
}

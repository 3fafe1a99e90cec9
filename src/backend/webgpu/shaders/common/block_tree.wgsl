// The pairwise tree over the totals of a tile's threads: the up-sweep of a block scan.
//
// A tile is `p.thread_rows` threads deep, and each thread holds ITEMS consecutive steps of WIDTH
// sequences. Across, it is `p.columns` threads that are neighbours in a row, or `p.slabs` that are
// not. Threads past the last slab only attend the barriers.

const ITEMS = {{ items }}u;
// A thread's items, by step and then by sequence.
const SIZE = ITEMS * WIDTH;

struct ThreadCoords {
  row: u32,
  // Counts the threads across the tile. It is `threads_across()` or more in an idle thread.
  across: u32,
}

fn threads_across() -> u32 { return p.slabs * p.columns; }
fn tile_sequences() -> u32 { return threads_across() * WIDTH; }

fn coords_of(thread: u32) -> ThreadCoords {
  let row = thread / p.columns;
  return ThreadCoords(row % p.thread_rows, row / p.thread_rows * p.columns + thread % p.columns);
}

// Rows of `tile_sequences()` totals. Once the tree is built, row r holds the total of the largest
// aligned block of thread rows that ends with r, and the last row holds the tile's total.
var<workgroup> cells: array<Acc, {{ cells }}>;

fn cell_index(row: u32, sequence: u32) -> u32 { return row * tile_sequences() + sequence; }
fn tile_total(sequence: u32) -> Acc { return cells[cell_index(p.thread_rows - 1u, sequence)]; }

// Combines four blocks of `size` rows from `first`, of which the last few may be short or missing.
fn combine_four(first: u32, size: u32, sequence: u32) {
  let starts = first + vec4u(0u, 1u, 2u, 3u) * size;
  let at = (min(starts + size, vec4u(p.thread_rows)) - 1u) * tile_sequences() + sequence;
  let present = starts < vec4u(p.thread_rows);
  let left = combine(cells[at.x], select(identity(), cells[at.y], present.y));
  let right = combine(select(identity(), cells[at.z], present.z),
                      select(identity(), cells[at.w], present.w));
  cells[at.y] = left;
  cells[at.w] = combine(left, right);
}

fn set_totals(coords: ThreadCoords, totals: Accs) {
  if coords.across < threads_across() {
## for v in range(width)
    cells[cell_index(coords.row, coords.across * WIDTH + {{ v }}u)] = totals[{{ v }}];
## endfor
  }
}

fn build_block_tree(thread: u32) {
  workgroupBarrier();
  for (var level = 0u; (1u << level) < p.thread_rows; level += 2u) {
    let tasks = (((p.thread_rows - 1u) >> (level + 2u)) + 1u) * tile_sequences();
    for (var task = thread; task < tasks; task += THREADS) {
      combine_four((task / tile_sequences()) << (level + 2u), 1u << level, task % tile_sequences());
    }
    workgroupBarrier();
  }
}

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

## if sums_floats and scans
// Whether a total in `cells` is tiny.
var<workgroup> cells_need_checks: atomic<u32>;

## endif
// The totals of the first two, and of all four.
fn total_four(a: Acc, b: Acc, c: Acc, d: Acc) -> array<Acc, 2> {
## if sums_floats
  let least = min(min(smallness(sum_in(a)), smallness(sum_in(b))),
                  min(smallness(sum_in(c)), smallness(sum_in(d))));
  if !needs_checks(least) {
    let left = combine_unchecked(a, b);
    return array(left, combine_unchecked(left, combine_unchecked(c, d)));
  }
## if scans
  atomicStore(&cells_need_checks, 1u);
## endif
  // This rare path is a loop, so that it costs little to compile.
  var left = a;
  var right = b;
  for (var done = p.zero; done < 3u; done++) {
    let sum = combine(select(left, c, done == 1u), select(right, d, done == 1u));
    if done == 0u { left = sum; } else { right = sum; }
  }
  return array(left, right);
## else
  let left = combine(a, b);
  return array(left, combine(left, combine(c, d)));
## endif
}

// Combines four blocks of `size` rows from `first`. Those that reach row `end` are cut short there.
// An `end` of 0 wraps round, and so is no limit.
fn combine_four(first: u32, size: u32, end: u32, sequence: u32) {
  let starts = first + vec4u(0u, 1u, 2u, 3u) * size;
  let at = min(starts + size - 1u, vec4u(end - 1u)) * tile_sequences() + sequence;
  let present = starts <= vec4u(end - 1u);
  let made = total_four(cells[at.x], select(identity(), cells[at.y], present.y),
                        select(identity(), cells[at.z], present.z),
                        select(identity(), cells[at.w], present.w));
  cells[at.y] = made[0];
  cells[at.w] = made[1];
}

fn set_totals(coords: ThreadCoords, totals: Accs) {
  if coords.across < threads_across() {
## for v in range(width)
    cells[cell_index(coords.row, coords.across * WIDTH + {{ v }}u)] = totals[{{ v }}];
## endfor
  }
}

// Joins the blocks of 4^level rows by fours, among the `rows` rows from `first`.
fn build_level(first: u32, rows: u32, level: u32, thread: u32) {
  let size = 1u << (2u * level);
  if size >= rows { return; }
  let tasks = (((rows - 1u) >> (2u * level + 2u)) + 1u) * tile_sequences();
  // Where no block is short, an end of 0 lets the compiler drop the checks.
  let end = select(first + rows, 0u, (rows & (4u * size - 1u)) == 0u);
  for (var task = thread; task < tasks; task += THREADS) {
    combine_four(first + task / tile_sequences() * 4u * size, size, end, task % tile_sequences());
    if tasks <= THREADS { break; }
  }
  workgroupBarrier();
}

fn build_block_tree(thread: u32) {
## if sums_floats and scans
  if thread == 0u { atomicStore(&cells_need_checks, 0u); }
## endif
  workgroupBarrier();
  let first = 0u;
  let rows = p.thread_rows;
## set levels = tree_levels
## include "common/tree_levels"
}

// Segmented reduction of sorted pairs: folds each run of equal keys into its destination. A
// workgroup finds the runs that start among `p.pairs_per_group` pairs, and takes a strip of
// `p.columns` vectors of their rows. A thread holds the totals of one vector of one run.
//
// It reads the pairs, their updates, the totals of blocks, and the data of each destination that
// has a run. It writes those destinations alone. The window is `p.keys` keys from `p.first_key`.
## include "common/carries"
## include "scatter/runs"

var<workgroup> run_count: atomic<u32>;
var<workgroup> run_starts: array<u32, {{ most_pairs_per_group }}>;

// An exponential search, since most runs are short.
fn end_of_run(first: u32, key: u32) -> u32 {
  var inside = first;
  var stride = 1u;
  for (; inside + stride < p.count && pair_at(inside + stride).x == key; stride *= 2u) {
    inside += stride;
  }
  for (stride /= 2u; stride > 0u; stride /= 2u) {
    if inside + stride < p.count && pair_at(inside + stride).x == key { inside += stride; }
  }
  return inside + 1u;
}

fn kernel(group: u32, thread: u32) {
  if thread == 0u { atomicStore(&run_count, 0u); }
  workgroupBarrier();
  var start = group / p.strips * p.pairs_per_group;
## if bounded
  start += bounds_get(p.bounds_base).w;
## endif
  for (var at = start + thread; at < min(start + p.pairs_per_group, p.count); at += THREADS) {
    let key = pair_at(at).x;
    if (key - p.first_key < p.keys) & ((at == 0u) | (key != pair_at(max(at, 1u) - 1u).x)) {
      run_starts[atomicAdd(&run_count, 1u)] = at;
    }
  }
  workgroupBarrier();

  let first_vector = group % p.strips * p.columns;
  let columns = min(p.columns, p.vectors - first_vector);
  let tasks = atomicLoad(&run_count) * columns;
  for (var task = thread; task < tasks; task += THREADS) {
    let first = run_starts[task / columns];
    let vector = first_vector + task % columns;
    let key = pair_at(first).x;
    let destination = (key - p.first_key) * p.key_unit + vector * WIDTH;
    commit(destination, fold_run(begin(destination), first, end_of_run(first, key), vector));
  }
}

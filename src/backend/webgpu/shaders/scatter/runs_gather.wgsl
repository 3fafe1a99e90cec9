// Segmented reduction of sorted pairs, by destination. A thread holds one vector of a row of data,
// and folds the run that `starts` gives for that row. It writes every destination, so the data need
// not be copied first.
## include "common/cancel"
## include "common/carries"
## include "scatter/runs"

fn kernel(group: u32, thread: u32) {
  let key = (group * THREADS + thread) / p.vectors;
  let vector = (group * THREADS + thread) % p.vectors;
  if key >= p.keys || is_cancelled() { return; }
  let at = (group * THREADS + thread) * WIDTH;
  let first = starts[key];
  let end = starts[key + 1u];
  if p.in_place != 0u && first >= end { return; }
  let data = carry_in_load(p.carry_in_base + at);
  let before = begin(at);
  if first < end {
    commit(at, fold_run(before, first, end, vector));
  } else {
    carry_out_store(p.carry_out_base + at, data);
  }
}

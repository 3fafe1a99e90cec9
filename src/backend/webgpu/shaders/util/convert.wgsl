// Moves [p.rows, p.inner] lanes between elements and carries. The origin's rows may lie apart.
## include "common/cancel"
## include "common/ends"

fn kernel(group: u32, thread: u32) {
  let lane = group * THREADS + thread;
  if lane >= p.rows * p.inner || is_cancelled() { return; }
  commit(lane, begin(lane / p.inner * p.row_stride + lane % p.inner));
}

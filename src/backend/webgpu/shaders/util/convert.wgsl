// Moves [p.rows, p.inner] sequences between elements and carries. The origin's rows may lie apart.
## include "common/cancel"
## include "common/carries"

fn kernel(group: u32, thread: u32) {
  let sequence = group * THREADS + thread;
  if sequence >= p.rows * p.inner || is_cancelled() { return; }
  commit(sequence, begin(sequence / p.inner * p.row_stride + sequence % p.inner));
}

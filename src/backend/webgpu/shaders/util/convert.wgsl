// Elementwise conversion between elements and carries, for [p.rows, p.inner] sequences. A thread
// holds one value. It reads `carry_in`, whose rows are `p.row_stride` apart, and writes
// `carry_out`.
## include "common/cancel"
## include "common/carries"

fn kernel(group: u32, thread: u32) {
  let sequence = group * THREADS + thread;
  if sequence >= p.rows * p.inner || is_cancelled() { return; }
  commit(sequence, begin(sequence / p.inner * p.row_stride + sequence % p.inner));
}

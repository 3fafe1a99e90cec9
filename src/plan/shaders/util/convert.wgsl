// Moves [p.rows, p.inner] lanes between elements and carries. The origin's rows may lie apart.
## include "common/ends"

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  let lane = group_index(id) * THREADS + thread;
  if lane < p.rows * p.inner { commit(lane, begin(lane / p.inner * p.row_stride + lane % p.inner)); }
}

// Elementwise rounding of a window's `p.count` carries, once all of its tiles are done. A thread
// holds one destination. It reads its carry and its element of `data`, and writes the output.
## include "common/cancel"
## include "scatter/tile_data"

fn kernel(group: u32, thread: u32) {
  let at = group * THREADS + thread;
  if at >= p.count || is_cancelled() { return; }
  write_back(at, load_data(at), begin(at));
}

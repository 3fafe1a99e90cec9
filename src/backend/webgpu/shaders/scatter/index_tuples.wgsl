// Turns `p.count` index tuples into row numbers, by Horner's rule. A thread holds one tuple. It
// reads `indices`, or `following` where the last tuple runs on into the next buffer, and writes one
// of `row_numbers`.
## include "common/int64"
## include "scatter/index"

fn kernel(group: u32, thread: u32) {
  let tuple = group * THREADS + thread;
  if tuple >= p.count { return; }
  var row = vec2u();
  for (var d = 0u; d < p.tuple_size; d++) {
    let at = p.indices_base + tuple * p.tuple_size + d;
    var stored = indices_get(min(at, p.chunk_size - 1u));
    if at >= p.chunk_size { stored = following_get(at - p.chunk_size); }
    let extent = p.extents[d].xy;
    row = add64(mul64(row, extent), from_start(signed_index(stored), extent));
  }
  row_numbers_set(p.row_numbers_base + tuple, row);
}

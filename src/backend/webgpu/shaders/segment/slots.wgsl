// Finds the segment of each slot, and writes NONE to `slots` unless the slot is a chunk of a
// segment of at least `p.shortest` rows. A thread takes `p.slots_a_thread` consecutive slots. It
// searches all segments for the first, and finds the others' by exponential search from there.
## include "segment/offsets"

fn kernel(group: u32, thread: u32) {
  let first = (group * THREADS + thread) * p.slots_a_thread;
  if first >= p.slots { return; }
  var segment = segment_holding(first, true);
  for (var slot = first; slot < min(first + p.slots_a_thread, p.slots); slot++) {
    var count = 1u;
    while starts_by(segment + count, slot, true) { count *= 2u; }
    segment = search_segments(segment + count / 2u, count / 2u, slot, true);
    let start = offset_at(segment);
    let length = offset_at(segment + 1u) - start;
    let is_chunk =
        length >= p.shortest && (slot - first_slot(segment, start)) * {{ slot_rows }}u < length;
    slots[slot] = select(NONE, segment, is_chunk && status[0].x == 0u);
  }
}

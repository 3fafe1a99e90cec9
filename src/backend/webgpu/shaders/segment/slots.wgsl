// Finds the segment of each slot, by binary search. A thread takes one slot, and writes NONE to
// `slots` unless it is a chunk of a segment of at least `p.shortest` rows.
## include "segment/offsets"

fn kernel(group: u32, thread: u32) {
  let slot = group * THREADS + thread;
  if slot >= p.slots { return; }
  let segment = segment_holding(slot, true);
  let start = offset_at(segment);
  let length = offset_at(segment + 1u) - start;
  let is_chunk = length >= p.shortest && (slot - slot_of(start)) * {{ slot_rows }}u < length;
  slots[slot] = select(NONE, segment, is_chunk && status[0].x == 0u);
}

// Finds the segment of each slot, and writes NONE to `slots` unless the slot is a chunk of a
// segment of over `p.longest` rows. A thread takes a few vectors of slots. It searches all segments
// for the first slot, and finds the others' by exponential search from there.

fn find_slots(index: u32) {
  let first = index * p.slots_a_thread;
  if first >= p.slots { return; }
  var segment = segment_holding(first, true);
  var found: vec4u;
  // The slots at which the chunks of `segment` end, and the next segment starts.
  var chunks_end = 0u;
  var next = 0u;
  var count = 1u;  // Kept, since the next slot is likely as many segments on.
  let failed = status[0].x != 0u;
  for (var slot = first; slot < first + p.slots_a_thread; slot++) {
    if slot >= next {
      while starts_by(segment + count, slot, true) { count *= 2u; }
      segment = search_segments(segment, count, slot, true);
      let start = offset_at(segment);
      let length = offset_at(segment + 1u) - start;
      let chunks = select(0u, (length - 1u) / {{ slot_rows }}u + 1u, length > p.longest && !failed);
      chunks_end = first_slot(segment, start) + chunks;
      next = first_slot(segment + 1u, start + length);
    }
    found = vec4u(found.yzw, select(NONE, segment, slot < chunks_end));
    if slot % 4u == 3u { slots[slot / 4u] = found; }
  }
}

// Offsets, once segment/check has found them good. The axis has `p.length` rows in `p.segments`.

fn offset_at(at: u32) -> u32 { return offsets_get(at){% if wide_offsets %}.x{% endif %}; }

// A long segment has a slot for each chunk of its rows, counted from its start. Its last few rows
// need one too. It has over 64 rows, so both parts of the second term grow by 1 or more across it.
fn first_slot(segment: u32, start: u32) -> u32 {
  return start / {{ slot_rows }}u + min(segment, start / 64u);
}

// Whether a segment starts at or before a row, or with `in_slots`, a slot.
fn starts_by(segment: u32, place: u32, in_slots: bool) -> bool {
  let start = offset_at(min(segment, p.segments));
  return (segment < p.segments) & (select(start, first_slot(segment, start), in_slots) <= place);
}

// The last segment that does so, by binary search of the `count` from `first`, a power of two.
fn search_segments(first: u32, count: u32, place: u32, in_slots: bool) -> u32 {
  var found = first;
  for (var stride = count / 2u; stride > 0u; stride /= 2u) {
    found += select(0u, stride, starts_by(found + stride, place, in_slots));
  }
  return found;
}

// The same among all segments. Each step waits for memory, so it looks at three of them.
fn segment_holding(place: u32, in_slots: bool) -> u32 {
  var found = 0u;
  for (var stride = 1u << (firstLeadingBit(p.segments) & ~1u); stride > 0u; stride /= 4u) {
    found += stride * (u32(starts_by(found + stride, place, in_slots)) +
                       u32(starts_by(found + 2u * stride, place, in_slots)) +
                       u32(starts_by(found + 3u * stride, place, in_slots)));
  }
  return found;
}

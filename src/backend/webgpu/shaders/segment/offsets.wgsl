// Offsets, once segment/check has found them good. The axis has `p.length` rows in `p.segments`.

fn offset_at(at: u32) -> u32 { return offsets_get(at){% if wide_offsets %}.x{% endif %}; }

// A long segment has a slot for each ITEMS of its rows, counted from its start. Its last few rows
// need one too, and it has over 64 rows, so the second term makes room for that.
fn slot_of(row: u32) -> u32 { return row / {{ slot_rows }}u + row / 64u; }

// The last segment that starts at or before a row, or with `in_slots`, a slot.
fn segment_holding(place: u32, in_slots: bool) -> u32 {
  var found = 0u;
  for (var stride = 1u << firstLeadingBit(p.segments); stride > 0u; stride /= 2u) {
    let next = min(found + stride, p.segments - 1u);
    let start = offset_at(next);
    found = select(found, next, select(start, slot_of(start), in_slots) <= place);
  }
  return found;
}

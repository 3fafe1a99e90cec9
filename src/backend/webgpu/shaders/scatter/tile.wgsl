// A scatter tile is a box of updates, and the window of data that it may update. This file finds
// where update number `position` of the box lies, and where it goes. Destinations count from the
// start of the window, which holds `p.slots` indices from `p.first_slot` on the scatter axis.
// `p.axes` lists the box's axes, innermost first, as (extent, then the strides in updates, indices
// and data). The scatter axis has a data stride of 0.
## include "common/cancel"
## include "scatter/index"

// In updates, in indices, and in the window for an index of `p.first_slot`.
struct Offsets {
  update: u32,
  index: u32,
  sequence: u32,
}

fn offsets_of(position: u32) -> Offsets {
  var rest = position;
  var offsets = vec3u(p.updates_base, p.indices_base, p.sequence_base);
## for d in range(rank - 1)
  offsets += rest % p.axes[{{ d }}].x * p.axes[{{ d }}].yzw;
  rest /= p.axes[{{ d }}].x;
## endfor
  offsets += rest * p.axes[{{ rank - 1 }}].yzw;
  return Offsets(offsets.x, offsets.y, offsets.z);
}

## if short_axis
// An index that does not fit a word is bad, and stays so as the least one that does.
fn index_at(at: u32) -> vec2u {
  let index = signed_index(indices_get(at));
  return extend64(select(SIGN, index.x, index.y == sign_word(index.x)));
}

// Of an index's two readings as unsigned words, the lesser is from the start if either is good.
fn from_start32(index: u32) -> u32 { return min(index, index + p.extent_low); }
fn is_bad(index: vec2u) -> bool { return from_start32(index.x) >= p.extent_low; }

// At least `p.slots` for an index that is bad or outside the window.
fn slot_of(index: vec2u) -> u32 { return from_start32(index.x) - p.first_slot_low; }
## else
fn index_at(at: u32) -> vec2u { return signed_index(indices_get(at)); }

fn is_bad(index: vec2u) -> bool {
  let extent = vec2u(p.extent_low, p.extent_high);
  return !less64(from_start(index, extent), extent);
}

fn slot_of(index: vec2u) -> u32 {
  let slot = sub64(from_start(index, vec2u(p.extent_low, p.extent_high)),
                   vec2u(p.first_slot_low, p.first_slot_high));
  return select(NONE, slot.x, slot.y == 0u);
}
## endif

// NONE for an index that is bad or outside the window.
fn destination_of(at: Offsets, index: vec2u) -> u32 {
  return select(NONE, at.sequence + slot_of(index) * p.slot_stride, slot_of(index) < p.slots);
}

## if exists("checks_indices")
## include "scatter/index_report"

fn checked_index_at(at: u32) -> vec2u {
  let index = index_at(at);
  first_bad = min(first_bad, select(NONE, at, is_bad(index)));
  return index;
}
## else
fn checked_index_at(at: u32) -> vec2u { return index_at(at); }
fn report_indices(group: u32, thread: u32) {}
## endif

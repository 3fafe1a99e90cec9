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

fn index_at(at: u32) -> vec2u {
  return signed_index(indices_get(at));
}

fn is_bad(index: vec2u) -> bool {
## if short_axis
  return index.x + p.extent_low >= 2u * p.extent_low;
## else
  let extent = vec2u(p.extent_low, p.extent_high);
  return !less64(from_start(index, extent), extent);
## endif
}

// NONE for an index that is bad or outside the window.
fn destination_of(at: Offsets, index: vec2u) -> u32 {
## if short_axis
  let slot = vec2u(index.x + (p.extent_low & index.y) - p.first_slot_low, 0u);
## else
  let slot = sub64(from_start(index, vec2u(p.extent_low, p.extent_high)),
                   vec2u(p.first_slot_low, p.first_slot_high));
## endif
  return select(NONE, at.sequence + slot.x * p.slot_stride, (slot.y == 0u) & (slot.x < p.slots));
}

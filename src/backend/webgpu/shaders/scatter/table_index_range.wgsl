// Where several windows divide the axis, each would read every update. So on the first window, a
// workgroup saves the least and the greatest of its indices in `index_ranges`, and it skips the
// later windows that lie outside that range. Sorted or clustered indices are then read about once.

## if skips
// A range is (~least, greatest), so that both words are maxima.
var<private> own_range: vec2u;
var<workgroup> joint_range: array<atomic<u32>, 2>;
var<workgroup> known_range: vec2u;

fn misses_window(group: u32, thread: u32) -> bool {
  if thread == 0u {
    known_range = select(vec2u(NONE), index_ranges[group], p.knows_range != 0u);
    atomicStore(&joint_range[0], 0u);
    atomicStore(&joint_range[1], 0u);
  }
  let range = workgroupUniformLoad(&known_range);
  return range.y < p.first_slot_low || ~range.x >= p.first_slot_low + p.slots;
}

fn extend_range(index: vec2u) {
  let slot = index.x + (p.extent_low & index.y);
  own_range = max(own_range, vec2u(~slot, slot));
}

fn save_range(group: u32, thread: u32) {
  if p.knows_range != 0u { return; }
  atomicMax(&joint_range[0], own_range.x);
  atomicMax(&joint_range[1], own_range.y);
  workgroupBarrier();
  if thread == 0u {
    index_ranges[group] = vec2u(atomicLoad(&joint_range[0]), atomicLoad(&joint_range[1]));
  }
}
## else
fn misses_window(group: u32, thread: u32) -> bool { return false; }
fn extend_range(index: vec2u) {}
fn save_range(group: u32, thread: u32) {}
## endif

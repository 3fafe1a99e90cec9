// Where windows divide the axis, each would read every update. So a workgroup notes the least and the
// greatest index of its share, and passes over the later windows that lie outside them. Sorted or
// clustered indices are then read about once.

## if skips
// The least is inverted, so that both are maxima.
var<private> own_reach: vec2u;
var<workgroup> joint_reach: array<atomic<u32>, 2>;
var<workgroup> known_reach: vec2u;

fn misses_window(group: u32, thread: u32) -> bool {
  if thread == 0u {
    known_reach = select(vec2u(NONE), reaches[group], p.knows_reach != 0u);
    atomicStore(&joint_reach[0], 0u);
    atomicStore(&joint_reach[1], 0u);
  }
  let reach = workgroupUniformLoad(&known_reach);
  return reach.y < p.first_slot_low || ~reach.x >= p.first_slot_low + p.slots;
}

fn extend_reach(index: vec2u) {
  let slot = index.x + (p.extent_low & index.y);
  own_reach = max(own_reach, vec2u(~slot, slot));
}

fn note_reach(group: u32, thread: u32) {
  if p.knows_reach != 0u { return; }
  atomicMax(&joint_reach[0], own_reach.x);
  atomicMax(&joint_reach[1], own_reach.y);
  workgroupBarrier();
  if thread == 0u { reaches[group] = vec2u(atomicLoad(&joint_reach[0]), atomicLoad(&joint_reach[1])); }
}
## else
fn misses_window(group: u32, thread: u32) -> bool { return false; }
fn extend_reach(index: vec2u) {}
fn note_reach(group: u32, thread: u32) {}
## endif

// The bounds check of a kernel that reads the indices anyway. It writes the status itself. That
// starts as zeros, except that its first word says "not run": see `Status` in plan.hpp.

var<private> first_bad = NONE;

fn checked_index_at(at: u32) -> vec2u {
  let index = index_at(at);
  first_bad = min(first_bad, select(NONE, at, is_bad(index)));
  return index;
}

fn report_indices(group: u32, thread: u32) {
  if group == 0u && thread == 0u { atomicAnd(&status[0], 1u); }
  if first_bad == NONE { return; }
  var claim = ~(p.first_index + first_bad);
  if atomicMax(&status[6], claim) >= claim { return; }
  atomicOr(&status[0], 1u);
  // No atomic is wide enough for a position and its index. So a thread writes those of the best
  // claim, waits for the writes by using their results, and starts again if the claim has changed.
  loop {
    let index = signed_index(indices_get(~claim - p.first_index));
    let written = atomicExchange(&status[2], ~claim) | atomicExchange(&status[4], index.x) |
                  atomicExchange(&status[5], index.y);
    let best = atomicMax(&status[6], written & p.zero);
    if best == claim { break; }
    claim = best;
  }
}

// Lets any thread that finds a bad index write the status, with no further dispatch. The status
// starts as zeros, except that its first word says "not run": see `Status` in plan.hpp.

// The least position at which this thread has read a bad index.
var<private> first_bad = NONE;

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

// Sums up a survey, in one workgroup. The status is (failed, the buffer of indices, the position
// in it, 0), then the value. Each gate is a grid, and the route that it belongs to: 1 for whole
// rows, 0 for single elements.
## include "common/int64"
## include "scatter/findings"
## include "scatter/index"

fn kernel(group: u32, thread: u32) {
  clear_findings(thread);
  for (var i = thread; i < p.report_count; i += THREADS) {
    let report = reports[i];
    if report.x != 0u { atomicMin(&first_bad, ~report.x); }
    if report.y != 0u { atomicStore(&varies, 1u); }
  }
  workgroupBarrier();

  if thread == 0u && (p.chunk == 0u || status[0].x == 0u) {
    let position = atomicLoad(&first_bad);
    status[0] = vec4u(u32(position != NONE), p.chunk, position, 0u);
    if position != NONE { status[1] = vec4u(signed_index(indices_get(position)), 0u, 0u); }
  }
## if routes
  if thread < p.gate_count {
    let gate = p.grids[thread];
    gates[thread] = select(vec4u(), gate, gate.w != atomicLoad(&varies));
  }
## endif
}

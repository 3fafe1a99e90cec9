// Sums up the survey of one buffer of indices, and of those before it, in one workgroup. The status
// is (failed, the buffer, the position in it, whether a row varies), then the value.
## include "common/int64"
## include "scatter/partial_status"
## include "scatter/index"
## if routes
## include "scatter/indirect"
## endif

fn kernel(group: u32, thread: u32) {
  clear_partial_status(thread);
  var summary = vec4u();
  if thread == 0u && p.chunk > 0u { summary = status[0]; }
  if summary.w != 0u { atomicStore(&varies, 1u); }
  for (var i = thread; i < p.report_count; i += THREADS) {
    let report = reports[p.first_report + i];
    if report.x != 0u { atomicMin(&first_bad, ~report.x); }
    if report.y != 0u { atomicStore(&varies, 1u); }
  }
  workgroupBarrier();

  if thread == 0u {
    let position = atomicLoad(&first_bad);
    if summary.x == 0u && position != NONE {
      summary = vec4u(1u, p.chunk, position, 0u);
      status[1] = vec4u(signed_index(indices_get(position)), 0u, 0u);
    }
    status[0] = vec4u(summary.xyz, atomicLoad(&varies));
  }
## if routes
  set_indirect_args(thread, atomicLoad(&varies));
## endif
}

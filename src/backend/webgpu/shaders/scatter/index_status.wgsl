// The last stage of the bounds check, in one workgroup. A thread reads some of the partial statuses
// of one buffer of indices. They are merged into `status`, which has those of earlier buffers. Its
// first vector is (failed, the buffer, the position in it, whether a row varies), and its second
// holds the bad index.
## include "common/int64"
## include "scatter/index_partial_status"
## include "scatter/index"
## if routes
## include "scatter/indirect"
## endif

fn kernel(group: u32, thread: u32) {
  clear_partial_status(thread);
  var summary = vec4u();
  if thread == 0u && p.chunk > 0u { summary = status[0]; }
  if summary.w != 0u { atomicStore(&varies, 1u); }
  for (var i = thread; i < p.count; i += THREADS) {
    let partial = partial_statuses[i];
    if partial.x != 0u { atomicMin(&first_bad, ~partial.x); }
    if partial.y != 0u { atomicStore(&varies, 1u); }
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

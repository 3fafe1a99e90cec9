// What a workgroup has found among the indices: the first bad position, and whether a row varies.

var<workgroup> first_bad: atomic<u32>;
var<workgroup> varies: atomic<u32>;

fn clear_partial_status(thread: u32) {
  if thread == 0u {
    atomicStore(&first_bad, NONE);
    atomicStore(&varies, 0u);
  }
  workgroupBarrier();
}

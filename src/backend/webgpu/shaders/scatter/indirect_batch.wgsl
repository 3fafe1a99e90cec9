// Indirect dispatch arguments beyond those that scatter/index_status has room for. A thread reads
// the route from `status`, and writes the arguments of one dispatch.
## include "scatter/indirect"

fn kernel(group: u32, thread: u32) { set_indirect_args(thread, status[0].w); }

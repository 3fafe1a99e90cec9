// Sets gates beyond those that scatter/status has room for.
## include "scatter/indirect"

fn kernel(group: u32, thread: u32) { set_indirect_args(thread, status[0].w); }

// Sets gates beyond those that scatter/verdict has room for.
## include "scatter/gates"

fn kernel(group: u32, thread: u32) { set_gate(thread, status[0].w); }

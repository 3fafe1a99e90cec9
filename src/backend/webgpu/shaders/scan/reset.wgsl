// Clears the look-back's state before a single pass, 16 bytes a thread: no node is ready, no tile
// is deferred, and the fallback's grids are empty.

fn kernel(group: u32, thread: u32) {
  let index = group * THREADS + thread;
  if index < p.count { nodes[index] = vec4u(); }
  if index < 2u { indirect_args[index] = vec4u(); }
}

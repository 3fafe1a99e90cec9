// Before a single pass: no node is ready, no tile is deferred, and the fallback is empty.

fn kernel(group: u32, thread: u32) {
  let index = group * THREADS + thread;
  if index < p.count { nodes[index] = vec4u(); }
  if index < 2u { indirect_args[index] = vec4u(); }
}

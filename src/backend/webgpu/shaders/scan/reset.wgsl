// Before a single pass: no node is ready, no tile is deferred, and both gates are shut.

fn kernel(group: u32, thread: u32) {
  let index = group * THREADS + thread;
  if index < p.count { nodes[index] = vec4u(); }
  if index < 2u { gates[index] = vec4u(); }
}

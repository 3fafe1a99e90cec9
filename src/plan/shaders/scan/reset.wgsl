// Before a single pass: no node is ready, no tile is deferred, and both gates are shut.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = group_index(id) * THREADS + thread;
  if index < p.count { nodes[index] = vec4u(); }
  if index < 2u { gates[index] = vec4u(); }
}

// Picks the route by a sample of the indices. The table is faster than the partition where one bin
// has many of the updates, since one workgroup would take them all, and where neighbouring updates
// go to the same places. There is one workgroup, which is slow at scattered loads, so a thread's
// eight samples are consecutive. It writes the route to `status`, and the indirect dispatch
// arguments.
## include "scatter/tile"
## include "scatter/indirect"

const CELLS = 4u * THREADS;
const SAMPLES = 8u * THREADS;

var<workgroup> counts: array<atomic<u32>, CELLS>;  // By bin.
var<workgroup> fullest: atomic<u32>;
var<workgroup> alike: atomic<u32>;

fn bin_at(position: u32) -> u32 {
  let at = offsets_of(position);
  return destination_of(at, index_at(at.index)) / p.bin_size;
}

// A hash, so that no pattern in the indices lines up with the samples.
fn position_of(number: u32) -> u32 {
  var hash = number * 0x9e3779b1u;
  hash = (hash ^ (hash >> 15u)) * 0x85ebca6bu;
  return (hash ^ (hash >> 13u)) % p.count;
}

fn kernel(group: u32, thread: u32) {
  let first = position_of(thread);
## for k in range(8)
  let bin{{ k }} = bin_at(min(first + {{ k }}u, p.count - 1u));
## endfor
  let rows_vary = {% if after_check %}status[0].w{% else %}1u{% endif %};
## for k in range(4)
  atomicStore(&counts[{{ k }}u * THREADS + thread], 0u);
## endfor
  atomicStore(&fullest, 0u);
  atomicStore(&alike, 0u);
  storageBarrier();
  workgroupBarrier();
  var most = 0u;
## for k in range(8)
  most = max(most, atomicAdd(&counts[bin{{ k }} % CELLS], 1u));
## endfor
  atomicMax(&fullest, most);
  atomicAdd(&alike, u32(bin1 == bin0));
  workgroupBarrier();
  // One workgroup is about a fiftieth as fast as the device.
  let crowded = atomicLoad(&fullest) > SAMPLES / 50u || atomicLoad(&alike) > THREADS / 3u;
  let route = rows_vary * (1u + u32(crowded));
  if thread == 0u { status[0].w = route; }
  set_indirect_args(thread, route);
}

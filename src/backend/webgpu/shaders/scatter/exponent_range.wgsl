// Finds the greatest exponent among `p.count` float updates, and the least that is not a zero's.
## include "scatter/fixed_point"

var<workgroup> found: array<atomic<u32>, 2>;

fn kernel(group: u32, thread: u32) {
  if thread < 2u { atomicStore(&found[thread], 0u); }
  workgroupBarrier();

  // As doubled bits. One less than a zero wraps round, and so is never the least.
  var greatest = 0u;
  var least = NONE;
  const STRIDE = THREADS * {{ vector }}u;
  for (var start = group * 2u * STRIDE + thread * {{ vector }}u; start < p.count; start += p.groups * 2u * STRIDE) {
## for k in range(2)
    let stored{{ k }} = updates_load(min(start + {{ k }}u * STRIDE, p.count - 1u));
## endfor
## for k in range(2)
## for e in range(vector)
    {
      let doubled = select(0u, decode(stored{{ k }}[{{ e }}]) * 2u, start + {{ k }}u * STRIDE + {{ e }}u < p.count);
      greatest = max(greatest, doubled);
      least = min(least, doubled - 1u);
    }
## endfor
## endfor
  }
  atomicMax(&found[0], greatest >> 24u);
  atomicMax(&found[1], 255u - (least >> 24u));
  workgroupBarrier();
  if thread < 2u { atomicMax(&exponent_range[thread], atomicLoad(&found[thread])); }
}

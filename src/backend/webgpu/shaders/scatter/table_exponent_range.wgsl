// Grid-stride min and max: finds the greatest exponent among `p.count` float updates, and the least
// among those that are not zero. A thread holds two vectors of `updates` at a time. The two words
// of `exponent_range` get the greatest, and 255 less the least, so that both are atomic maxima.
## include "scatter/table_fixed_point"

const VECTOR = {{ vector }}u;
const STRIDE = THREADS * VECTOR;

var<workgroup> found: array<atomic<u32>, 2>;

fn kernel(group: u32, thread: u32) {
  if thread < 2u { atomicStore(&found[thread], 0u); }
  workgroupBarrier();

  // These are bits shifted left by one, to drop the sign. Subtracting 1 from a zero wraps round,
  // so a zero is never the least.
  var greatest = 0u;
  var least = NONE;
  let first = group * 2u * STRIDE + thread * VECTOR;
  for (var start = first; start < p.count; start += p.groups * 2u * STRIDE) {
## for k in range(2)
    let stored{{ k }} = updates_load(min(start + {{ k }}u * STRIDE, p.count - 1u));
## endfor
## for k in range(2)
## for e in range(vector)
    {
      let is_real = start + {{ k }}u * STRIDE + {{ e }}u < p.count;
      let doubled = select(0u, decode(stored{{ k }}[{{ e }}]) * 2u, is_real);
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

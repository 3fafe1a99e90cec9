// Reads and writes a thread's items of a segment. With many columns, neighbouring threads share
// cache lines, and use them where they lie. With one, a thread loads vectors of its own. With few,
// results leave through workgroup memory, so that stores are coalesced.
## if contiguous
## include "common/contiguous"

fn load_items(own: ThreadTile) -> Items {
  let first = p.input_base + own.offset + own.step * p.input_stride;
  return load_contiguous(first - select(0u, ITEMS - 1u, {{ input_reversed }}), own.channel,
                         own.origin + own.step);
}
## else
## include "scan/strided"
## endif

## if slice_threads > 0
// Results pass in time slices, from this many threads at once.
const SLICE_THREADS = {{ slice_threads }}u;
// This many neighbouring threads usually hold neighbouring columns.
const ACROSS = {{ across }}u;

// A gap after each thread's results spreads the threads over the memory banks.
var<workgroup> stage: array<Result, SLICE_THREADS * (ITEMS + 1u)>;
// Where each thread's results go, and how many they are.
var<workgroup> spans: array<vec2u, SLICE_THREADS>;

var<workgroup> greatest: atomic<u32>;
var<workgroup> agreed: u32;

fn workgroup_max(value: u32, thread: u32) -> u32 {
  if thread == 0u { atomicStore(&greatest, 0u); }
  workgroupBarrier();
  atomicMax(&greatest, value);
  workgroupBarrier();
  if thread == 0u { agreed = atomicLoad(&greatest); }
  return workgroupUniformLoad(&agreed);
}

fn store_items(own: ThreadTile, results: Results, thread: u32) {
  let first = p.output_base + own.output_offset + own.step * p.output_stride;
  let step = thread / ACROSS % ITEMS;
  let first_owner = thread / (ACROSS * ITEMS) * ACROSS + thread % ACROSS;
  for (var slice = p.zero; slice < THREADS / SLICE_THREADS; slice++) {
    if thread / SLICE_THREADS == slice {
      spans[thread % SLICE_THREADS] = vec2u(first, own.steps);
## for k in range(items)
      stage[thread % SLICE_THREADS * (ITEMS + 1u) + {{ k }}u] = results[{{ k }}];
## endfor
    }
    workgroupBarrier();
## for r in range(store_rounds)
    let owner{{ r }} = first_owner + {{ r }}u * (THREADS / ITEMS);
    let span{{ r }} = spans[owner{{ r }}];
## endfor
## for r in range(store_rounds)
    if step < span{{ r }}.y {
      output_set(span{{ r }}.x + step * p.output_stride, stage[owner{{ r }} * (ITEMS + 1u) + step]);
    }
## endfor
    workgroupBarrier();
  }
}
## else if scans
fn store_items(own: ThreadTile, results: Results, thread: u32) {
  store_strided(own, results, thread, THREADS);
}
## endif

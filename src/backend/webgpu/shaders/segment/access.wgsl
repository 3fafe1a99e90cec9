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

// A unit is what one store writes: a result, or a word of two.
const UNITS = {{ units }}u;
alias Units = array<Result, UNITS>;

// A gap after each thread's units spreads the threads over the memory banks.
var<workgroup> stage: array<Result, SLICE_THREADS * (UNITS + 1u)>;
// Where each thread's first result goes, and which of its units are to be stored.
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

fn store_units(span: vec2u, units: Units, thread: u32) {
  let unit = thread / ACROSS % UNITS;
  let first_owner = thread / (ACROSS * UNITS) * ACROSS + thread % ACROSS;
  for (var slice = p.zero; slice < THREADS / SLICE_THREADS; slice++) {
    if thread / SLICE_THREADS == slice {
      spans[thread % SLICE_THREADS] = span;
## for k in range(units)
      stage[thread % SLICE_THREADS * (UNITS + 1u) + {{ k }}u] = units[{{ k }}];
## endfor
    }
    workgroupBarrier();
## for r in range(store_rounds)
    let owner{{ r }} = first_owner + {{ r }}u * (THREADS / UNITS);
    let span{{ r }} = spans[owner{{ r }}];
## endfor
## for r in range(store_rounds)
    store_unit(span{{ r }}, unit, stage[owner{{ r }} * (UNITS + 1u) + unit]);
## endfor
    workgroupBarrier();
  }
}

## if packs
## include "segment/halves"
## else
// The span has a count of units.
fn store_unit(span: vec2u, unit: u32, result: Result) {
  if unit < span.y { output_set(span.x + unit * p.output_stride, result); }
}

fn store_items(own: ThreadTile, results: Results, thread: u32) {
  let first = p.output_base + own.output_offset + own.step * p.output_stride;
  store_units(vec2u(first, own.steps), results, thread);
}
## endif
## else if scans
fn store_items(own: ThreadTile, results: Results, thread: u32) {
  store_strided(own, results, thread, THREADS);
}
## endif

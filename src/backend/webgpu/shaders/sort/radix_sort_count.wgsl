// LSD radix sort, upsweep: a histogram of the digits in a span of tiles. A thread holds a few pairs
// of each tile. It reads pairs, and writes `counts`. In the first pass it makes the pairs from the
// indices, and may also check those, or store the pairs in `listed`.
## include "sort/radix_sort"

var<workgroup> histogram: array<atomic<u32>, DIGITS>;

fn kernel(span: u32, thread: u32) {
  atomicStore(&histogram[thread], 0u);
  for (var tile = span * p.span; tile < min((span + 1u) * p.span, p.tiles); tile++) {
    let first = tile * TILE + thread;
## for r in range(rounds)
    let pair{{ r }} = pair_at(min(first + {{ r }}u * THREADS, p.count - 1u));
    let digit{{ r }} = digit_of(pair{{ r }});
## endfor
    workgroupBarrier();
    if thread <= p.digit_mask {
      counts[within_span_at(thread, tile)] = atomicLoad(&histogram[thread]);
    }
    workgroupBarrier();
## for r in range(rounds)
    if first + {{ r }}u * THREADS < p.count {
      atomicAdd(&histogram[digit{{ r }}], 1u);
## if exists("stores")
      listed_set(p.listed_base + first + {{ r }}u * THREADS, pair{{ r }});
## endif
    }
## endfor
  }
## if exists("checks_indices")
  report_indices(span, thread);
## endif
  workgroupBarrier();
  if thread <= p.digit_mask { counts[count_at(thread, span)] = atomicLoad(&histogram[thread]); }
}

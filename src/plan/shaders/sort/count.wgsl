// Counts each digit in each tile.
## include "sort/digits"

var<workgroup> histogram: array<atomic<u32>, DIGITS>;

fn kernel(tile: u32, thread: u32) {
  atomicStore(&histogram[thread], 0u);
  let first = tile * TILE + thread;
## for r in range(rounds)
  let digit{{ r }} = digit_of(pairs[min(first + {{ r }}u * THREADS, p.count - 1u)]);
## endfor
  workgroupBarrier();
## for r in range(rounds)
  if first + {{ r }}u * THREADS < p.count { atomicAdd(&histogram[digit{{ r }}], 1u); }
## endfor
  workgroupBarrier();
  if thread <= p.digit_mask { counts[count_at(thread, tile)] = atomicLoad(&histogram[thread]); }
}

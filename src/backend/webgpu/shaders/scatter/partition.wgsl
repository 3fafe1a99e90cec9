// Multisplit within a tile, the first half of propagation blocking. A workgroup takes TILE updates
// of one slab, and groups them by the bin of their destination, in no fixed order within a bin. A
// thread holds LOADS of them. It writes them to the tile's own place in `pairs`, so no tile waits
// for the counts of another. `runs`, which is [tile, bin], says where in the tile each bin's lie.
// The box of updates is as in scatter/slabs_box.
## include "scatter/tile"
## include "scatter/partition_pairs"
## include "sort/radix_sort_prefix"

const LOADS = {{ loads }}u;
const OWN_BINS = {{ own_bins }}u;

var<workgroup> counts: array<atomic<u32>, THREADS * OWN_BINS>;  // Later, where each run starts.
var<workgroup> scratch: array<atomic<u32>, TILE>;  // The block scan's, and then the grouped tile.

fn kernel(group: u32, thread: u32) {
  let slab = group / p.tiles;
  let start = group % p.tiles * TILE;
  let size = min(TILE, p.slab_updates - start);
  let origin = vec2u(p.updates_base, p.indices_base) + slab * p.strides[0].xy;
## for k in range(loads)
  let number{{ k }} = {{ k }}u * THREADS + thread;
  let position{{ k }} = start + min(number{{ k }}, size - 1u);
## if has_columns
  let step{{ k }} = position{{ k }} / p.columns;
  let column{{ k }} = position{{ k }} % p.columns;
  let at{{ k }} = origin + step{{ k }} * p.strides[1].xy + column{{ k }} * p.strides[2].xy;
## else
  let column{{ k }} = 0u;
  let at{{ k }} = origin + position{{ k }} * p.strides[1].xy;
## endif
  let slot{{ k }} = slot_of(checked_index_at(at{{ k }}.y));
  let value{{ k }} = updates_get(at{{ k }}.x);
## endfor
## for b in range(own_bins)
  atomicStore(&counts[{{ b }}u * THREADS + thread], 0u);
## endfor
  workgroupBarrier();

## for k in range(loads)
  let destination{{ k }} = slot{{ k }} * p.slot_stride + p.first_column + column{{ k }};
  let bin{{ k }} = destination{{ k }} / BIN_SIZE;
  let pair{{ k }} = pair_of(destination{{ k }} % BIN_SIZE, value{{ k }}, number{{ k }});
  var place{{ k }} = NONE;
  if (number{{ k }} < size) & (slot{{ k }} < p.slots) {
    place{{ k }} = atomicAdd(&counts[bin{{ k }}], 1u);
  }
## endfor
  report_indices(group, thread);
  workgroupBarrier();

## for b in range(own_bins)
  let count{{ b }} = atomicLoad(&counts[thread * OWN_BINS + {{ b }}u]);
## endfor
  var first = sum_before(thread, 0u{% for b in range(own_bins) %} + count{{ b }}{% endfor %});
## for b in range(own_bins)
  atomicStore(&counts[thread * OWN_BINS + {{ b }}u], first);
  if thread * OWN_BINS + {{ b }}u < p.bins {
    runs[group * p.bins + thread * OWN_BINS + {{ b }}u] = (first << 16u) | count{{ b }};
  }
  first += count{{ b }};
## endfor
  workgroupBarrier();
## for k in range(loads)
  if place{{ k }} != NONE { place{{ k }} += atomicLoad(&counts[bin{{ k }}]); }
  var grouped{{ k }}: Pair;
## endfor

  // A word of each pair at a time, so that the tile can be twice as large.
## for word in words
## if not loop.is_first
  workgroupBarrier();
## endif
## for k in range(loads)
  if place{{ k }} != NONE { atomicStore(&scratch[place{{ k }}], pair{{ k }}{{ word }}); }
## endfor
  workgroupBarrier();
## for k in range(loads)
  grouped{{ k }}{{ word }} = atomicLoad(&scratch[number{{ k }}]);
## endfor
## endfor
## for k in range(loads)
  if number{{ k }} < size { pairs[slab * p.slab_updates + start + number{{ k }}] = grouped{{ k }}; }
## endfor
}

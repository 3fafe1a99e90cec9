// LSD radix sort, downsweep: ranks a tile's pairs, and moves each to its place. A thread holds a
// few pairs. It reads them and `counts`, and writes `sorted`.
//
// Each warp takes a consecutive part of the tile, and ranks 32 pairs a round. Its threads set one
// bit each in a word for their digit, which is a ballot that needs no subgroups. So a warp here is
// just 32 neighbouring threads, whatever the hardware's is.
## include "sort/radix_sort"
## include "sort/radix_sort_prefix"

const WARPS = THREADS / 32u;
var<workgroup> scratch: array<atomic<u32>, WARPS * DIGITS>;  // The ballots.
// How many pairs of each digit each warp has ranked. Later it holds the sorted tile.
var<workgroup> seen: array<u32, WARPS * DIGITS>;

fn kernel(tile: u32, thread: u32) {
  let warp = thread / 32u;
  let bit = 1u << (thread % 32u);
  let first = tile * TILE + warp * (TILE / WARPS) + thread % 32u;
## for r in range(rounds)
  let position{{ r }} = first + {{ r }}u * 32u;
  let pair{{ r }} = pair_at(min(position{{ r }}, p.count - 1u)) |
                    vec2u(select(0u, NONE, position{{ r }} >= p.count));
## endfor
  var digit_total = 0u;
  var earlier_tiles = 0u;
  if thread <= p.digit_mask {
## if few_tiles
    // Each tile is a span, and the scan kernel has not run.
    for (var other = 0u; other < p.tiles; other += 4u) {
## for k in range(4)
      let count{{ k }} = counts[count_at(thread, min(other + {{ k }}u, p.tiles))];
      digit_total += count{{ k }} * u32(other + {{ k }}u < p.tiles);
      earlier_tiles += count{{ k }} * u32(other + {{ k }}u < tile);
## endfor
    }
## else
    digit_total = counts[count_at(thread, p.spans)];
    earlier_tiles = counts[count_at(thread, tile / p.span)] + counts[within_span_at(thread, tile)];
## endif
  }
## for t in range(8)
  atomicStore(&scratch[{{ t }}u * DIGITS + thread], 0u);
  seen[{{ t }}u * DIGITS + thread] = 0u;
## endfor
  workgroupBarrier();

  // Setting and clearing are both exclusive ors, so one round's clearing may overlap the next.
  // Pairs past the end have the greatest digit, so they rank last, and are not stored.
## for r in range(rounds)
  let cell{{ r }} = warp * DIGITS + digit_of(pair{{ r }});
  atomicXor(&scratch[cell{{ r }}], bit);
  workgroupBarrier();
  let ballot{{ r }} = atomicLoad(&scratch[cell{{ r }}]);
  let rank{{ r }} = seen[cell{{ r }}] + countOneBits(ballot{{ r }} & (bit - 1u));
  workgroupBarrier();
  if ballot{{ r }} >> 1u < bit {
    seen[cell{{ r }}] = rank{{ r }} + 1u;
    atomicXor(&scratch[cell{{ r }}], ballot{{ r }});
  }
## endfor

  // Sort the tile in workgroup memory first, so that each digit's pairs go out together.
  let digit_start = sum_before(thread, digit_total) + earlier_tiles;
## if notes_starts
  if tile == 0u { starts_set(p.starts_base + thread, digit_start); }
## endif
## for t in range(8)
  let count{{ t }} = seen[{{ t }}u * DIGITS + thread];
## endfor
  var start = sum_before(thread, 0u{% for t in range(8) %} + count{{ t }}{% endfor %});
  atomicStore(&scratch[DIGITS + thread], digit_start - start);
## for t in range(8)
  seen[{{ t }}u * DIGITS + thread] = start;
  start += count{{ t }};
## endfor
  workgroupBarrier();
## for r in range(rounds)
  let local{{ r }} = seen[cell{{ r }}] + rank{{ r }};
## endfor
  workgroupBarrier();
## for r in range(rounds)
  seen[local{{ r }}] = pair{{ r }}.x;
## endfor
  workgroupBarrier();
## for r in range(rounds)
  let key{{ r }} = seen[thread + {{ r }}u * THREADS];
  let offset{{ r }} = atomicLoad(&scratch[DIGITS + digit_of(vec2u(key{{ r }}))]);
  let place{{ r }} = offset{{ r }} + thread + {{ r }}u * THREADS;
## endfor
  workgroupBarrier();
## for r in range(rounds)
  seen[local{{ r }}] = pair{{ r }}.y;
## endfor
  workgroupBarrier();
## for r in range(rounds)
  if tile * TILE + thread + {{ r }}u * THREADS < p.count {
    let payload = seen[thread + {{ r }}u * THREADS];
    sorted_set(p.sorted_base + place{{ r }}, vec2u(key{{ r }}, payload));
  }
## endfor
}

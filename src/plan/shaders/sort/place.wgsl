// Moves each pair to its place. Teams of 32 threads take consecutive parts of the tile, and rank
// 32 pairs a round by setting one bit each in a word for their digit: a ballot that needs no
// subgroups.
## include "sort/digits"
## include "sort/prefix"

const TEAMS = THREADS / 32u;
var<workgroup> scratch: array<atomic<u32>, TEAMS * DIGITS>;  // The ballots.
var<workgroup> seen: array<u32, TEAMS * DIGITS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  let tile = group_index(id);
  if tile >= p.groups { return; }
  let team = thread / 32u;
  let bit = 1u << (thread % 32u);
  let first = tile * TILE + team * (TILE / TEAMS) + thread % 32u;
## for r in range(rounds)
  let pair{{ r }} = pairs[min(first + {{ r * 32 }}u, p.count - 1u)];
## endfor
  var digit_total = 0u;
  var earlier_tiles = 0u;
  if thread <= p.digit_mask {
    digit_total = counts[count_at(thread, p.tiles)];
    earlier_tiles = counts[count_at(thread, tile)];
  }
## for t in range(8)
  atomicStore(&scratch[{{ t }}u * DIGITS + thread], 0u);
  seen[{{ t }}u * DIGITS + thread] = 0u;
## endfor
  workgroupBarrier();

  // Setting and clearing are both exclusive ors, so one round's clearing may overlap the next.
  // Past the end, the last pair repeats. Its copies rank after it, and are not stored.
## for r in range(rounds)
  let cell{{ r }} = team * DIGITS + digit_of(pair{{ r }});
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

  var start = sum_before(thread, digit_total) + earlier_tiles;
## for t in range(8)
  let count{{ t }} = seen[{{ t }}u * DIGITS + thread];
  seen[{{ t }}u * DIGITS + thread] = start;
  start += count{{ t }};
## endfor
  workgroupBarrier();
## for r in range(rounds)
  if first + {{ r * 32 }}u < p.count { sorted[seen[cell{{ r }}] + rank{{ r }}] = pair{{ r }}; }
## endfor
}

// Sequential scan or reduction of segments. A thread walks one column of one segment from step
// `p.begin` to before `p.end`, with ITEMS steps in flight, and reads and writes them where they
// lie. A segment that goes on past that waits for the next dispatch in `carries`.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"
## include "scan/strided"
## if scans
## include "scan/step"
## endif

fn kernel(group: u32, thread: u32) {
  var own = thread_tile_at(group * THREADS + thread, p.begin);
  if own.sequence == NONE { return; }
## if has_state
  var acc = seed(decode(state_get(own.sequence)));
## else
  var acc = identity();
## endif
## if has_carries
  // No two segments that are so long start within one multiple of `p.unit_size`.
  let carry = own.origin / p.unit_size * p.channels + own.channel;
  if p.begin > 0u { acc = carries[carry]; }
## endif

  let end = min(own.length, p.end);
  for (; own.step < end; own.step += ITEMS) {
    own.steps = end - own.step;
    let items = padded(load_items(own), own.steps);
## if scans
    var results: Results;
## for k in range(items)
    results[{{ k }}] = scan_step(&acc, items[{{ k }}], {{ k == 0 }} && own.step == 0u);
## endfor
    store_strided(own, results, thread, THREADS);
## else
## for k in range(items)
    acc = advance(acc, items[{{ k }}]);
## endfor
## endif
  }

## if has_carries
  if end < own.length {
    carries[carry] = acc;
    return;
  }
## endif
## if not scans
  if own.length == 0u {
    output_set(own.sequence, Result(p.empty_low{% if output_bits == 64 %}, p.empty_high{% endif %}));
    return;
  }
## if own_count
  item_count = own.length;
## endif
  output_set(own.sequence, encode(finish(acc)));
## endif
}

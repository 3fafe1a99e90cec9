// Sequential scan or reduction of segments. A thread walks one column of one segment from step
// `p.begin` to before `p.end`, with ITEMS steps in flight, which segment/access reads and writes.
// A segment that goes on past that waits for the next dispatch in `carries`.
//
// The workgroups before `p.first_group` instead find the slots of the longer segments, which so
// need no dispatch of their own.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"
## include "segment/access"
## include "common/steps"
## if scans
## include "scan/step"
## else
## include "segment/result"
## endif

## if finds_slots
## include "segment/slots"

## endif
fn kernel(group: u32, thread: u32) {
## if finds_slots
  if group < p.first_group {
    find_slots(group * THREADS + thread);
    return;
  }
## endif
  var own = thread_tile_at((group - p.first_group) * THREADS + thread, p.begin);
## if has_state
  var acc = seed(decode(state_get(select(own.sequence, 0u, own.sequence == NONE))));
## else
  var acc = identity();
## endif
## if has_carries
  // No two segments that are so long start within one multiple of `p.unit_size`.
  let carry = own.origin / p.unit_size * p.channels + own.channel;
  if p.begin > 0u { acc = carries[carry]; }
## endif

  let end = min(own.length, p.end);
  // Threads that store one another's results all go on until the last is done.
  let last = {% if slice_threads > 0 %}workgroup_max(end, thread){% else %}end{% endif %};
  for (var step = p.begin; step < last; step += ITEMS) {
    own.step = step;
    own.steps = steps_from(step, end);
## if scans
    var results: Results;
## endif
    if own.steps > 0u {
## if scans and not has_carries
      let prefixes = advance_all(Accs(acc), load_items(own));
## else
      let prefixes = advance_all(Accs(acc), padded(load_items(own), own.steps));
## endif
## if scans
      results = step_results(Accs(acc), prefixes, step == 0u);
## endif
      acc = last_of(prefixes)[0];
    }
## if packs
    neighbours.has_previous = step > p.begin;
    neighbours.has_next = step + ITEMS < end;
    store_items(own, results, thread);
    neighbours.previous = results[ITEMS - 1u];
## else if scans
    store_items(own, results, thread);
## endif
  }
  if own.sequence == NONE { return; }

## if has_carries
  if end < own.length {
    carries[carry] = acc;
    return;
  }
## endif
## if not scans
  if own.length == 0u {
    output_set(own.sequence,
               Result(p.empty_low{% if output_bits == 64 %}, p.empty_high{% endif %}));
    return;
  }
  store_reduced(own, acc);
## endif
}

// Reads every index before anything is written. Each workgroup reports the first bad position that
// it saw, inverted so that 0 means none, and whether a row varies.
// `p.extents` has the extent for each of a tuple's `p.tuple_size` indices.
## set share = 4 * vector
## include "common/int64"
## include "scatter/partial_status"
## include "scatter/index"

const VECTOR = {{ vector }}u;
const SHARE = {{ share }}u;

// A thread's consecutive indices. Those from `p.count` on are arbitrary.
alias Share = array<{% if wide_indices %}vec2u{% else %}u32{% endif %}, SHARE>;

fn load_share(start: u32) -> Share {
## for k in range(4)
  let stored{{ k }} = indices_load(min(start + {{ k * vector }}u, (p.count - 1u) & ~(VECTOR - 1u)));
## endfor
  return Share({% for k in range(4) %}{% for e in range(vector) %}stored{{ k }}[{{ e }}], {% endfor %}{% endfor %});
}

fn first_bad_in(share: Share, start: u32) -> u32 {
  // The exact test alone would take longer than the loads. An index is good if it, or else its
  // complement, is below the extent.
  var farthest = vec2u();
## for e in range(share)
  let index{{ e }} = signed_index(share[{{ e }}]);
  farthest = max(farthest, index{{ e }} ^ vec2u(sign_word(index{{ e }}.y)));
## endfor
  if farthest.y == 0u && farthest.x < p.least_extent { return NONE; }

  var bad = NONE;
## for e in range(share)
  let extent{{ e }} = p.extents[{% if tuples %}(p.phase + start + {{ e }}u) % p.tuple_size{% else %}0{% endif %}].xy;
  bad = min(bad, select(start + {{ e }}u, NONE, less64(from_start(index{{ e }}, extent{{ e }}), extent{{ e }})));
## endfor
  return select(NONE, bad, bad < p.count);
}

## if lists_rows
## include "scatter/whole_rows"
## endif

fn kernel(group: u32, thread: u32) {
  clear_partial_status(thread);

  var bad = NONE;
  var whole = true;
  for (var start = (group * THREADS + thread) * SHARE; start < p.count; start += p.groups * THREADS * SHARE) {
    let share = load_share(start);
## if lists_rows
    whole = whole && list_whole_rows(share, start);
## endif
    bad = min(bad, first_bad_in(share, start));
  }

  if bad != NONE { atomicMin(&first_bad, bad); }
  if !whole { atomicStore(&varies, 1u); }
  workgroupBarrier();
  if thread == 0u { reports[group] = vec2u(~atomicLoad(&first_bad), atomicLoad(&varies)); }
}

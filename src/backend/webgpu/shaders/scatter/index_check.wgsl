// Bounds check, as a grid-stride reduction over one buffer of `indices`. A thread holds ITEMS
// consecutive indices at a time. Each workgroup writes one of `partial_statuses`: the first bad
// position that it saw, inverted so that 0 means none, and whether some row's indices vary.
// `p.extents` has the extent for each of a tuple's `p.tuple_size` indices.
## set items = 4 * vector
## include "common/int64"
## include "scatter/index_partial_status"
## include "scatter/index"

const VECTOR = {{ vector }}u;
const ITEMS = {{ items }}u;
const TUPLES = {{ tuples }};

// Those from `p.count` on are arbitrary.
alias Items = array<StoredIndex, ITEMS>;

fn load_items(start: u32) -> Items {
  let last = (p.count - 1u) & ~(VECTOR - 1u);
## for k in range(4)
  let stored{{ k }} = indices_load(min(start + {{ k }}u * VECTOR, last));
## endfor
  return Items(
## for k in range(4)
    {% for e in range(vector) %}stored{{ k }}[{{ e }}], {% endfor %}
## endfor
  );
}

fn is_good(index: vec2u, position: u32) -> bool {
  let extent = p.extents[select(0u, (p.phase + position) % p.tuple_size, TUPLES)].xy;
  return less64(from_start(index, extent), extent);
}

fn first_bad_in(items: Items, start: u32) -> u32 {
  // The exact test would take longer than the loads, so a cheaper one goes first. An index is good
  // if it, or its complement where it is negative, is below every extent.
  var farthest = vec2u();
## for e in range(items)
  let index{{ e }} = signed_index(items[{{ e }}]);
  farthest = max(farthest, index{{ e }} ^ vec2u(sign_word(index{{ e }}.y)));
## endfor
  if farthest.y == 0u && farthest.x < p.least_extent { return NONE; }

  var bad = NONE;
## for e in range(items)
  bad = min(bad, select(start + {{ e }}u, NONE, is_good(index{{ e }}, start + {{ e }}u)));
## endfor
  return select(NONE, bad, bad < p.count);
}

## if lists_rows
## include "scatter/index_rows"
## endif

fn kernel(group: u32, thread: u32) {
  clear_partial_status(thread);

  var bad = NONE;
  var whole = true;
  let stride = p.groups * THREADS * ITEMS;
  for (var start = (group * THREADS + thread) * ITEMS; start < p.count; start += stride) {
    let items = load_items(start);
## if lists_rows
    whole = whole && list_whole_rows(items, start);
## endif
    bad = min(bad, first_bad_in(items, start));
  }

  if bad != NONE { atomicMin(&first_bad, bad); }
  if !whole { atomicStore(&varies, 1u); }
  workgroupBarrier();
  if thread == 0u { partial_statuses[group] = vec2u(~atomicLoad(&first_bad), atomicLoad(&varies)); }
}

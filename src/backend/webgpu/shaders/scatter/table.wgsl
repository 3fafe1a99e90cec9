// Privatized histogram: accumulates updates into a zeroed table with integer atomics, which give
// the same bits in any order.
//
// A thread holds one pending entry, and merges into it while its updates share a destination. A
// workgroup has a cache of entries in its own memory, which busy destinations soon claim, so
// collisions make this kernel faster. It reads indices and updates, or binned pairs. It writes
// `table`, whose planes are `p.plane` words apart.
//
// The quantity in the table is "keys" for min and max, "positions" for the last update, and
// "integers" for integer sums. A float sum runs twice: for "exponents", and then for "fixed_point".
## if exists("binned")
## include "scatter/bins"
## else
## include "scatter/table_index_range"
## include "scatter/tile"
## endif
## include "scatter/table_fixed_point"
## if sparse
## include "scatter/table_sparse"
## endif

const CACHE = {{ cache_slots }}u;
## if hashed
var<workgroup> tags: array<atomic<u32>, CACHE>;
## endif
var<workgroup> cache: array<atomic<u32>, CACHE * {{ entry_words }}u>;

## if quantity == "fixed_point"
alias Entry = vec3u;
fn merge(a: Entry, b: Entry) -> Entry { return add_fixed(a, b); }
## else if quantity == "integers"
alias Entry = u32;
fn merge(a: Entry, b: Entry) -> Entry { return a + b; }
## else
alias Entry = u32;
fn merge(a: Entry, b: Entry) -> Entry { return max(a, b); }
## endif

## for memory in ["cache", "table"]
fn add_to_{{ memory }}(at: u32, plane: u32, entry: Entry) {
## if quantity == "fixed_point"
  var rest = entry.yz;
  if entry.x != 0u { rest = after_low(atomicAdd(&{{ memory }}[at], entry.x), entry); }
  if rest.x != 0u {
    rest.y += middle_overflow(atomicAdd(&{{ memory }}[at + plane], rest.x), rest.x);
  }
  if rest.y != 0u { atomicAdd(&{{ memory }}[at + 2u * plane], rest.y); }
## else if quantity == "integers"
  atomicAdd(&{{ memory }}[at], entry);
## else
  atomicMax(&{{ memory }}[at], entry);
## endif
}
## endfor

## if hashed
// The first destination to hash to a slot keeps it, and the others go straight to the table. Each
// workgroup has its own `salt`, so two busy destinations seldom compete in all of them.
fn record(destination: u32, entry: Entry, salt: u32) {
  let slot = (destination * salt) >> {{ cache_shift }}u;
  var tag = atomicLoad(&tags[slot]);
  if tag == NONE {
    let claim = atomicCompareExchangeWeak(&tags[slot], NONE, destination);
    tag = select(claim.old_value, destination, claim.exchanged);
  }
  if tag != destination {
    add_to_table(destination, p.plane, entry);
    return;
  }
  add_to_cache(slot, CACHE, entry);
}

fn destination_in(slot: u32) -> u32 { return atomicLoad(&tags[slot]); }
## else
// The cache holds the whole window.
fn record(destination: u32, entry: Entry, salt: u32) { add_to_cache(destination, CACHE, entry); }
fn destination_in(slot: u32) -> u32 { return slot; }
## endif

fn kernel(group: u32, thread: u32) {
## if quantity == "exponents"
  if common_exponent(exponent_range[0]) != 0u { return; }
## else if quantity == "fixed_point"
  let one_exponent = common_exponent(exponent_range[0]);
## endif
## if exists("binned")
  let blocks = blocks_of(group);
  if blocks.first >= blocks.end { return; }
## else
  if misses_window(group, thread) { return; }
## endif
  for (var slot = thread; slot < CACHE; slot += THREADS) {
## if hashed
    atomicStore(&tags[slot], NONE);
## endif
## for w in range(entry_words)
    atomicStore(&cache[slot + {{ w }}u * CACHE], 0u);
## endfor
  }
  workgroupBarrier();

  let salt = (2u * group + 1u) * 0x9e3779b1u;
  var pending_destination = NONE;
  var pending = Entry();
## if exists("binned")
  for (var start = blocks.first + thread; start < blocks.end; start += blocks.stride) {
    let pairs = load_pairs(blocks, start);
## for k in range(loads)
    var destination{{ k }} = pairs[{{ k }}].x;
    let value{{ k }} = decode(pairs[{{ k }}].y);
    let rank{{ k }} = rank_of(blocks, start + {{ k }}u * THREADS);
## endfor
## else
  let end = select(min(p.count, (group + 1u) * p.group_updates), 0u, is_cancelled());
  for (var start = group * p.group_updates + thread; start < end; start += THREADS * {{ loads }}u) {
## for k in range(loads)
    let position{{ k }} = start + {{ k }}u * THREADS;
    let at{{ k }} = offsets_of(min(position{{ k }}, end - 1u));
    let index{{ k }} = checked_index_at(at{{ k }}.index);
## if quantity != "positions"
    let value{{ k }} = decode(updates_get(at{{ k }}.update));
## endif
## endfor
## for k in range(loads)
    var destination{{ k }} =
        select(NONE, destination_of(at{{ k }}, index{{ k }}), position{{ k }} < end);
## if sparse
    destination{{ k }} = entry_for(destination{{ k }});
## endif
    extend_range(index{{ k }});
    let rank{{ k }} = at{{ k }}.update + 1u;
## endfor
## endif

## for k in range(loads)
    let clamped{{ k }} = min(destination{{ k }}, p.window - 1u);
## if quantity == "positions"
    let entry{{ k }} = rank{{ k }};
## else if quantity == "fixed_point"
    let largest{{ k }} =
        max(one_exponent, exponents[select(0u, clamped{{ k }}, one_exponent == 0u)]);
## else if quantity == "integers"
    let entry{{ k }} = value{{ k }};
## else if quantity == "keys"
    let entry{{ k }} = lift(value{{ k }});
## else if quantity == "exponents"
    let entry{{ k }} = exponent_key(value{{ k }});
## endif
## if quantity in ["keys", "exponents"] and not hashed
    // Few updates are a new maximum, and a load costs less than an atomic.
    destination{{ k }} =
        select(destination{{ k }}, NONE, atomicLoad(&cache[clamped{{ k }}]) >= entry{{ k }});
## endif
## endfor

## if quantity != "positions"
    // An optimization barrier. It never breaks, but every load must be issued before it.
    var loaded = p.zero;
## for k in range(loads)
## if quantity == "fixed_point"
    loaded = loaded & value{{ k }} & largest{{ k }};
## else
    loaded = loaded & value{{ k }} & destination{{ k }};
## endif
## endfor
    if loaded != 0u { break; }
## endif

## for k in range(loads)
    if destination{{ k }} != NONE {
## if quantity == "fixed_point"
      let entry{{ k }} = to_fixed(value{{ k }}, largest{{ k }});
## endif
      if destination{{ k }} == pending_destination {
        pending = merge(pending, entry{{ k }});
      } else {
        if pending_destination != NONE { record(pending_destination, pending, salt); }
        pending_destination = destination{{ k }};
        pending = entry{{ k }};
      }
    }
## endfor
  }
  if pending_destination != NONE { record(pending_destination, pending, salt); }
## if not exists("binned")
  report_indices(group, thread);
  save_range(group, thread);
## endif
  workgroupBarrier();

  for (var slot = thread; slot < CACHE; slot += THREADS) {
    let entry = Entry(
## for w in range(entry_words)
      atomicLoad(&cache[slot + {{ w }}u * CACHE]),
## endfor
    );
    if any(entry != Entry()) { add_to_table(destination_in(slot), p.plane, entry); }
  }
}

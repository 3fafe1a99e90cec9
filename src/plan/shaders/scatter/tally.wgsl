// Folds updates into a zeroed table with integer atomics, which give the same bits in any order.
// A thread first merges its own repeats, and a workgroup keeps a cache that busy destinations soon
// claim, so collisions make this faster, not slower. The table has planes of `p.plane` words.
//
// What is tallied: "keys" for min and max, "positions" for the last update, "integers" for sums,
// and for float sums "exponents" and then "fixed_point".
## include "scatter/sites"
## include "scatter/fixed_point"

const CACHE = {{ cache_slots }}u;
var<workgroup> tags: array<atomic<u32>, CACHE>;
var<workgroup> cache: array<atomic<u32>, CACHE * {{ entry_words }}u>;

## if tally == "fixed_point"
alias Entry = vec3u;
fn merge(a: Entry, b: Entry) -> Entry { return add_fixed(a, b); }
## else
alias Entry = u32;
fn merge(a: Entry, b: Entry) -> Entry { return {% if tally == "integers" %}a + b{% else %}max(a, b){% endif %}; }
## endif

## for place in ["cache", "table"]
fn add_to_{{ place }}(at: u32, plane: u32, entry: Entry) {
## if tally == "fixed_point"
  var rest = entry.yz;
  if entry.x != 0u { rest = after_low(atomicAdd(&{{ place }}[at], entry.x), entry); }
  if rest.x != 0u { rest.y += middle_overflow(atomicAdd(&{{ place }}[at + plane], rest.x), rest.x); }
  if rest.y != 0u { atomicAdd(&{{ place }}[at + 2u * plane], rest.y); }
## else if tally == "integers"
  atomicAdd(&{{ place }}[at], entry);
## else if tally == "positions" or place == "table"
  atomicMax(&{{ place }}[at], entry);
## else
  if atomicLoad(&{{ place }}[at]) < entry { atomicMax(&{{ place }}[at], entry); }
## endif
}
## endfor

fn entry_of(site: Site, destination: u32) -> Entry {
## if tally == "positions"
  return site.update + 1u;
## else
  let value = decode(updates_get(site.update));
## if tally == "exponents"
  return exponent_key(value);
## else if tally == "fixed_point"
  return to_fixed(value, exponents[select(destination, 0u, destination == NONE)]);
## else
  return lift(value);
## endif
## endif
}

fn record(destination: u32, entry: Entry, salt: u32) {
  if destination == NONE { return; }
  if p.window <= CACHE {
    add_to_cache(destination, CACHE, entry);
    return;
  }
  // Each workgroup hashes differently, so two busy destinations seldom compete for a slot.
  let slot = (destination * salt) >> {{ cache_shift }}u;
  var tag = atomicLoad(&tags[slot]);
  if tag == NONE {
    let claim = atomicCompareExchangeWeak(&tags[slot], NONE, destination);
    tag = select(claim.old_value, destination, claim.exchanged);
  }
  if tag == destination {
    add_to_cache(slot, CACHE, entry);
  } else {
    add_to_table(destination, p.plane, entry);
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = group_index(id);
  if group >= p.groups { return; }
  for (var slot = thread; slot < CACHE; slot += THREADS) {
    atomicStore(&tags[slot], select(NONE, slot, p.window <= CACHE && slot < p.window));
## for w in range(entry_words)
    atomicStore(&cache[slot + {{ w }}u * CACHE], 0u);
## endfor
  }
  workgroupBarrier();

  let salt = (2u * group + 1u) * 0x9e3779b1u;
  let count = select(p.count, 0u, is_cancelled());
  var held_destination = NONE;
  var held = Entry();
  const BLOCK = THREADS * {{ loads }}u;
  for (var start = group * BLOCK + thread; start < count; start += p.groups * BLOCK) {
## for k in range(loads)
    let site{{ k }} = site_of(min(start + {{ k }}u * THREADS, count - 1u));
    let destination{{ k }} = destination_of(site{{ k }}, index_at(site{{ k }}.index));
    let entry{{ k }} = entry_of(site{{ k }}, destination{{ k }});
## endfor
## for k in range(loads)
    if start + {{ k }}u * THREADS < count {
      if destination{{ k }} == held_destination {
        held = merge(held, entry{{ k }});
      } else {
        record(held_destination, held, salt);
        held_destination = destination{{ k }};
        held = entry{{ k }};
      }
    }
## endfor
  }
  record(held_destination, held, salt);
  workgroupBarrier();

  for (var slot = thread; slot < CACHE; slot += THREADS) {
    let destination = atomicLoad(&tags[slot]);
    if destination != NONE {
      add_to_table(destination, p.plane, Entry({% for w in range(entry_words) %}atomicLoad(&cache[slot + {{ w }}u * CACHE]), {% endfor %}));
    }
  }
}

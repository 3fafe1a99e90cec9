// Folds updates into a zeroed table with integer atomics, which give the same bits in any order.
// A thread first merges its own repeats, and a workgroup keeps a cache that busy destinations soon
// claim, so collisions make this faster, not slower. The table has planes of `p.plane` words.
//
// What is tallied: "keys" for min and max, "positions" for the last update, "integers" for sums,
// and for float sums "exponents" and then "fixed_point".
## if exists("binned")
## include "scatter/bins"
## else
## include "scatter/index_range"
## include "scatter/tile"
## endif
## include "scatter/fixed_point"

const CACHE = {{ cache_slots }}u;
## if hashed
var<workgroup> tags: array<atomic<u32>, CACHE>;
## endif
var<workgroup> cache: array<atomic<u32>, CACHE * {{ entry_words }}u>;

## if quantity == "fixed_point"
alias Entry = vec3u;
fn merge(a: Entry, b: Entry) -> Entry { return add_fixed(a, b); }
## else
alias Entry = u32;
fn merge(a: Entry, b: Entry) -> Entry { return {% if quantity == "integers" %}a + b{% else %}max(a, b){% endif %}; }
## endif

## for place in ["cache", "table"]
fn add_to_{{ place }}(at: u32, plane: u32, entry: Entry) {
## if quantity == "fixed_point"
  var rest = entry.yz;
  if entry.x != 0u { rest = after_low(atomicAdd(&{{ place }}[at], entry.x), entry); }
  if rest.x != 0u { rest.y += middle_overflow(atomicAdd(&{{ place }}[at + plane], rest.x), rest.x); }
  if rest.y != 0u { atomicAdd(&{{ place }}[at + 2u * plane], rest.y); }
## else if quantity == "integers"
  atomicAdd(&{{ place }}[at], entry);
## else
  atomicMax(&{{ place }}[at], entry);
## endif
}
## endfor

fn record(destination: u32, entry: Entry, salt: u32) {
## if hashed
  // Each workgroup hashes differently, so two busy destinations seldom compete for a slot.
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
## else
  let slot = destination;
## endif
  add_to_cache(slot, CACHE, entry);
}

fn kernel(group: u32, thread: u32) {
## if quantity == "exponents"
  if common_exponent(exponent_range[0]) != 0u { return; }
## else if quantity == "fixed_point"
  let one_exponent = common_exponent(exponent_range[0]);
## endif
## if exists("binned")
  let stretch = stretch_of(group);
  if stretch.first >= stretch.end { return; }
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
  var held_destination = NONE;
  var held = Entry();
## if exists("binned")
  for (var start = stretch.first + thread; start < stretch.end; start += stretch.stride) {
    let pairs = load_pairs(stretch, start);
## for k in range(loads)
    var destination{{ k }} = pairs[{{ k }}].x;
    let value{{ k }} = decode(pairs[{{ k }}].y);
    let rank{{ k }} = rank_of(stretch, start + {{ k }}u * THREADS);
## endfor
## else
  let count = select(min(p.count, (group + 1u) * p.share), 0u, is_cancelled());
  var first_bad = NONE;
  for (var start = group * p.share + thread; start < count; start += THREADS * {{ loads }}u) {
## for k in range(loads)
    let site{{ k }} = site_of(min(start + {{ k }}u * THREADS, count - 1u));
    let index{{ k }} = index_at(site{{ k }}.index);
## if quantity != "positions"
    let value{{ k }} = decode(updates_get(site{{ k }}.update));
## endif
## endfor
## for k in range(loads)
    var destination{{ k }} = select(NONE, destination_of(site{{ k }}, index{{ k }}), start + {{ k }}u * THREADS < count);
    first_bad = min(first_bad, select(NONE, site{{ k }}.index, is_bad(index{{ k }})));
    extend_range(index{{ k }});
    let rank{{ k }} = site{{ k }}.update + 1u;
## endfor
## endif
## for k in range(loads)
    let place{{ k }} = min(destination{{ k }}, p.window - 1u);
## if quantity == "positions"
    let entry{{ k }} = rank{{ k }};
## else if quantity == "fixed_point"
    let largest{{ k }} = max(one_exponent, exponents[select(0u, place{{ k }}, one_exponent == 0u)]);
## else if quantity == "integers"
    let entry{{ k }} = value{{ k }};
## else
    let entry{{ k }} = {% if quantity == "keys" %}lift{% else %}exponent_key{% endif %}(value{{ k }});
## if not hashed
    // Few updates are a new maximum, and a load costs less than an atomic.
    destination{{ k }} = select(destination{{ k }}, NONE, atomicLoad(&cache[place{{ k }}]) >= entry{{ k }});
## endif
## endif
## endfor
## if quantity != "positions"
    // Never true. It makes the compiler start every load before the first branch.
    if (p.zero{% for k in range(loads) %} & value{{ k }} & {% if quantity == "fixed_point" %}largest{% else %}destination{% endif %}{{ k }}{% endfor %}) != 0u { break; }
## endif
## for k in range(loads)
    if destination{{ k }} != NONE {
      let entry = {% if quantity == "fixed_point" %}to_fixed(value{{ k }}, largest{{ k }}){% else %}entry{{ k }}{% endif %};
      if destination{{ k }} == held_destination {
        held = merge(held, entry);
      } else {
        if held_destination != NONE { record(held_destination, held, salt); }
        held_destination = destination{{ k }};
        held = entry;
      }
    }
## endfor
  }
  if held_destination != NONE { record(held_destination, held, salt); }
## if exists("checks_indices")
  if first_bad != NONE { atomicMax(&reports[p.report], ~first_bad); }
## endif
## if not exists("binned")
  note_range(group, thread);
## endif
  workgroupBarrier();

  for (var slot = thread; slot < CACHE; slot += THREADS) {
    let entry = Entry({% for w in range(entry_words) %}atomicLoad(&cache[slot + {{ w }}u * CACHE]), {% endfor %});
    if any(entry != Entry()) { add_to_table({% if hashed %}atomicLoad(&tags[slot]){% else %}slot{% endif %}, p.plane, entry); }
  }
}

// A workgroup owns a bin of `p.span` destinations. It quantities their updates in workgroup memory, as
// scatter/accumulate does in a table, and then writes them all.
## include "common/carries"
## include "scatter/fixed_point"

const SLOTS = {{ slots }}u;
// For float sums: the exponents, then the three words of each sum.
var<workgroup> table: array<atomic<u32>, SLOTS * {{ planes }}u>;

## if sorted
## include "common/cancel"
## include "scatter/slab_turns"
fn pairs_of(bin: u32) -> vec2u { return vec2u(bounds[turn_of(bin)], bounds[turn_of(bin) + 1u]); }
## else
// A bin is `p.bin_slabs` whole slabs. The updates are those of `p.slabs` from `p.first_slab`.
fn pairs_of(bin: u32) -> vec2u {
  let slabs = max(vec2u(bin, bin + 1u) * p.bin_slabs, vec2u(p.first_slab)) - p.first_slab;
  return min(slabs, vec2u(p.slabs)) * (p.count / p.slabs);
}
## endif

## for quantity in quantities
## if quantity == "fixed_point"
fn record_{{ quantity }}(slot: u32, entry: vec3u) {
  var rest = entry.yz;
  if entry.x != 0u { rest = after_low(atomicAdd(&table[slot + SLOTS], entry.x), entry); }
  if rest.x != 0u { rest.y += middle_overflow(atomicAdd(&table[slot + 2u * SLOTS], rest.x), rest.x); }
  if rest.y != 0u { atomicAdd(&table[slot + 3u * SLOTS], rest.y); }
}
## else
fn record_{{ quantity }}(slot: u32, entry: u32) { atomic{% if quantity == "integers" %}Add{% else %}Max{% endif %}(&table[slot], entry); }
## endif

// A thread merges its own repeats, since atomics on one word take turns.
fn accumulate_{{ quantity }}(first_key: u32, range: vec2u, thread: u32) {
  var held_slot = NONE;
  var held = {% if quantity == "fixed_point" %}vec3u(){% else %}0u{% endif %};
  for (var start = range.x + thread; start < range.y; start += THREADS * {{ loads }}u) {
## for k in range(loads)
    let pair{{ k }} = pair_at(min(start + {{ k }}u * THREADS, range.y - 1u));
    let slot{{ k }} = select(NONE, pair{{ k }}.x - first_key, start + {{ k }}u * THREADS < range.y);
## endfor
## if quantity != "positions"
    // Never true. It makes the compiler start every load before the first branch.
    if (p.zero{% for k in range(loads) %} & pair{{ k }}.y & slot{{ k }}{% endfor %}) != 0u { break; }
## endif
## for k in range(loads)
    if slot{{ k }} < p.span {
      let value = decode(pair{{ k }}.y);
## if quantity == "positions"
      let entry = start + {{ k }}u * THREADS + 1u;
## else if quantity == "fixed_point"
      let entry = to_fixed(value, atomicLoad(&table[slot{{ k }}]));
## else
      let entry = {% if quantity == "keys" %}lift{% else if quantity == "exponents" %}exponent_key{% endif %}(value);
## endif
      if slot{{ k }} == held_slot {
        held = {% if quantity == "fixed_point" %}add_fixed(held, entry){% else if quantity == "integers" %}held + entry{% else %}max(held, entry){% endif %};
      } else {
        if held_slot != NONE { record_{{ quantity }}(held_slot, held); }
        held_slot = slot{{ k }};
        held = entry;
      }
    }
## endfor
  }
  if held_slot != NONE { record_{{ quantity }}(held_slot, held); }
}

## endfor
fn finalized(carry: Carry, slot: u32, range: vec2u) -> Carry {
  let entry = atomicLoad(&table[slot]);
## if combine == "replace"
  let position = select(entry - 1u, min(range.x, p.count - 1u), entry == 0u);
  return select(carry_of(lift(decode(pair_at(position).y))), carry, entry == 0u);
## else if planes > 1
  let sum = vec3u({% for w in [1, 2, 3] %}atomicLoad(&table[slot + {{ w }}u * SLOTS]), {% endfor %});
  if all(sum == vec3u()) { return carry; }
  return absorb(carry, from_fixed(sum, entry));
## else
  return select(absorb(carry, entry), carry, entry == 0u);
## endif
}

fn kernel(bin: u32, thread: u32) {
  let range = pairs_of(bin);
  if is_cancelled() || (p.in_place != 0u && range.x >= range.y) { return; }
  let first_key = bin * p.span;
  let size = min(p.span, p.window - first_key);
  for (var slot = thread; slot < size; slot += THREADS) {
## for w in range(planes)
    atomicStore(&table[slot + {{ w }}u * SLOTS], 0u);
## endfor
  }
## for quantity in quantities
  workgroupBarrier();
  accumulate_{{ quantity }}(first_key, range, thread);
## endfor
## if exists("checks_indices")
  if first_bad != NONE { atomicMax(&reports[p.report], ~first_bad); }
## endif
  workgroupBarrier();

  for (var slot = thread * WIDTH; slot < size; slot += THREADS * WIDTH) {
    let carries = begin(first_key + slot);
    commit(first_key + slot, Carries({% for v in range(width) %}finalized(carries[{{ v }}], slot + {{ v }}u, range), {% endfor %}));
  }
}

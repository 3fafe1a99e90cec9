// Histogram in workgroup memory. A workgroup owns a bin of `p.bin_size` destinations, so it needs
// no global atomics. It accumulates the same quantities as scatter/table, and a thread likewise
// holds one pending entry. It reads the bin's updates as pairs, sorted or in their own order. Then
// it reads the bin's data, and writes every destination once.
## include "scatter/tile_data"
## include "scatter/table_fixed_point"

const SLOTS = {{ slots }}u;
// For float sums, the planes are the exponents and then the three words of each sum.
var<workgroup> table: array<atomic<u32>, SLOTS * {{ planes }}u>;

## if sorted
## include "common/cancel"
## include "scatter/slabs_order"
fn pairs_of(bin: u32) -> vec2u { return vec2u(bounds[order_of(bin)], bounds[order_of(bin) + 1u]); }
## else
// A bin is `p.bin_slabs` whole slabs. The updates are those of `p.slabs` slabs from `p.first_slab`.
fn pairs_of(bin: u32) -> vec2u {
  let slabs = max(vec2u(bin, bin + 1u) * p.bin_slabs, vec2u(p.first_slab)) - p.first_slab;
  return min(slabs, vec2u(p.slabs)) * (p.count / p.slabs);
}
## endif

## for quantity in quantities
## if quantity == "fixed_point"
alias Entry_fixed_point = vec3u;
fn merge_fixed_point(a: vec3u, b: vec3u) -> vec3u { return add_fixed(a, b); }

fn record_fixed_point(slot: u32, entry: vec3u) {
  var rest = entry.yz;
  if entry.x != 0u { rest = after_low(atomicAdd(&table[slot + SLOTS], entry.x), entry); }
  if rest.x != 0u {
    rest.y += middle_overflow(atomicAdd(&table[slot + 2u * SLOTS], rest.x), rest.x);
  }
  if rest.y != 0u { atomicAdd(&table[slot + 3u * SLOTS], rest.y); }
}
## else if quantity == "integers"
alias Entry_integers = u32;
fn merge_integers(a: u32, b: u32) -> u32 { return a + b; }
fn record_integers(slot: u32, entry: u32) { atomicAdd(&table[slot], entry); }
## else
alias Entry_{{ quantity }} = u32;
fn merge_{{ quantity }}(a: u32, b: u32) -> u32 { return max(a, b); }
fn record_{{ quantity }}(slot: u32, entry: u32) { atomicMax(&table[slot], entry); }
## endif

// A thread merges its own repeats first, since atomics on one word are serialized.
fn accumulate_{{ quantity }}(first_key: u32, range: vec2u, thread: u32) {
  var pending_slot = NONE;
  var pending = Entry_{{ quantity }}();
  for (var start = range.x + thread; start < range.y; start += THREADS * {{ loads }}u) {
## for k in range(loads)
    let position{{ k }} = start + {{ k }}u * THREADS;
    let pair{{ k }} = pair_at(min(position{{ k }}, range.y - 1u));
    let slot{{ k }} = select(NONE, pair{{ k }}.x - first_key, position{{ k }} < range.y);
## endfor
## if quantity != "positions"
    // An optimization barrier. It never breaks, but every load must be issued before it.
    var loaded = p.zero;
## for k in range(loads)
    loaded = loaded & pair{{ k }}.y & slot{{ k }};
## endfor
    if loaded != 0u { break; }
## endif
## for k in range(loads)
    if slot{{ k }} < p.bin_size {
      let value = decode(pair{{ k }}.y);
## if quantity == "positions"
      let entry = position{{ k }} + 1u;
## else if quantity == "fixed_point"
      let entry = to_fixed(value, atomicLoad(&table[slot{{ k }}]));
## else if quantity == "integers"
      let entry = value;
## else if quantity == "keys"
      let entry = lift(value);
## else if quantity == "exponents"
      let entry = exponent_key(value);
## endif
      if slot{{ k }} == pending_slot {
        pending = merge_{{ quantity }}(pending, entry);
      } else {
        if pending_slot != NONE { record_{{ quantity }}(pending_slot, pending); }
        pending_slot = slot{{ k }};
        pending = entry;
      }
    }
## endfor
  }
  if pending_slot != NONE { record_{{ quantity }}(pending_slot, pending); }
}

## endfor
fn finalized(carry: Carry, slot: u32, range: vec2u) -> Carry {
  let entry = atomicLoad(&table[slot]);
## if combine == "replace"
  let position = select(entry - 1u, min(range.x, p.count - 1u), entry == 0u);
  return select(carry_of(lift(decode(pair_at(position).y))), carry, entry == 0u);
## else if planes > 1
  let sum = vec3u(atomicLoad(&table[slot + SLOTS]), atomicLoad(&table[slot + 2u * SLOTS]),
                  atomicLoad(&table[slot + 3u * SLOTS]));
  if all(sum == vec3u()) { return carry; }
  return absorb(carry, from_fixed(sum, entry));
## else
  return select(absorb(carry, entry), carry, entry == 0u);
## endif
}

fn kernel(bin: u32, thread: u32) {
  let range = pairs_of(bin);
  if is_cancelled() || (p.in_place != 0u && range.x >= range.y) { return; }
  let first_key = bin * p.bin_size;
  let size = min(p.bin_size, p.window - first_key);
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
  report_bad_index(first_bad);
## endif
  workgroupBarrier();

  for (var slot = thread * WIDTH; slot < size; slot += THREADS * WIDTH) {
    let data = load_data(first_key + slot);
    let carries = begin(first_key + slot);
    write_back(first_key + slot, data, Carries(
## for v in range(width)
      finalized(carries[{{ v }}], slot + {{ v }}u, range),
## endfor
    ));
  }
}

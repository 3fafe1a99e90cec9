// Finalizes the histogram of scatter/table. A thread holds WIDTH neighbouring destinations. It
// reads their entries and their data, writes the two combined, and zeroes the entries for the next
// window. In a sparse table, a thread instead holds one entry, and the destination that owns it.
## include "common/cancel"
## include "scatter/tile_data"
## include "scatter/table_fixed_point"

alias Words = array<u32, WIDTH>;

fn any_set(words: Words) -> bool {
  return (0u{% for v in range(width) %} | words[{{ v }}]{% endfor %}) != 0u;
}

## if quantity == "positions"
fn last_update(position: u32, destination: u32) -> Bits {
## if exists("binned")
## for s in [3, 2, 1, 0]
  if {{ s }}u < p.sources && position >= p.pieces[{{ s }}].y {
    return pairs{{ s }}[p.pieces[{{ s }}].x + position - p.pieces[{{ s }}].y].y;
  }
## endfor
  return winners[destination];
## else
  return updates_get(position);
## endif
}

fn finalized(carry: Carry, entry: u32, destination: u32) -> Carry {
  let update = decode(last_update(max(entry, 1u) - 1u, destination));
  return select(carry_of(lift(update)), carry, entry == 0u);
}
## else if quantity == "fixed_point"
fn finalized(carry: Carry, exponent: u32, sum: vec3u) -> Carry {
  if all(sum == vec3u()) { return carry; }
  return absorb(carry, from_fixed(sum, max(exponent, common_exponent(exponent_range[0]))));
}
## else
fn finalized(carry: Carry, entry: u32, destination: u32) -> Carry {
  return select(absorb(carry, entry), carry, entry == 0u);
}
## endif

fn kernel(group: u32, thread: u32) {
  let first = p.first + (group * THREADS + thread) * WIDTH;
  if first >= p.end || is_cancelled() { return; }
## if sparse
  if owners[first] == 0u { return; }
  let at = owners[first] - 1u;
  owners[first] = 0u;
## else
  let at = first;
## endif
  let entries = table_load(first);
  let data = load_data(at);
  let carries = begin(at);
## if quantity == "fixed_point"
  let low = sums_load(first);
  let middle = sums_load(first + p.plane);
  let high = sums_load(first + 2u * p.plane);
  if any_set(low) { sums_store(first, Words()); }
  if any_set(middle) { sums_store(first + p.plane, Words()); }
  if any_set(high) { sums_store(first + 2u * p.plane, Words()); }
## endif
  if any_set(entries) { table_store(first, Words()); }
  write_back(at, data, Carries(
## for v in range(width)
## if quantity == "fixed_point"
    finalized(carries[{{ v }}], entries[{{ v }}],
              vec3u(low[{{ v }}], middle[{{ v }}], high[{{ v }}])),
## else
    finalized(carries[{{ v }}], entries[{{ v }}], first + {{ v }}u),
## endif
## endfor
  ));
}

// Folds a table from scatter/accumulate into its window of data, WIDTH destinations a thread, and
// leaves the table zeroed for the next window.
## include "common/cancel"
## include "common/carries"
## include "scatter/fixed_point"

## if quantity == "positions"
fn last_update(position: u32, destination: u32) -> Bits {
## if exists("binned")
## for s in [3, 2, 1, 0]
  if {{ s }}u < p.sources && position >= p.places[{{ s }}].y {
    return pairs{{ s }}[p.places[{{ s }}].x + position - p.places[{{ s }}].y].y;
  }
## endfor
  return winners[destination];
## else
  return updates_get(position);
## endif
}
## endif

fn finalized(carry: Carry, entry: u32, destination: u32, sum: vec3u) -> Carry {
## if quantity == "positions"
  return select(carry_of(lift(decode(last_update(max(entry, 1u) - 1u, destination)))), carry, entry == 0u);
## else if quantity == "fixed_point"
  if all(sum == vec3u()) { return carry; }
  return absorb(carry, from_fixed(sum, max(entry, common_exponent(exponent_range[0]))));
## else
  return select(absorb(carry, entry), carry, entry == 0u);
## endif
}

fn kernel(group: u32, thread: u32) {
  let first = p.first + (group * THREADS + thread) * WIDTH;
  if first >= p.end || is_cancelled() { return; }
  let entries = table_load(first);
  let carries = begin(first);
## if quantity == "fixed_point"
## for w in range(3)
  let sums{{ w }} = sums_load(first + {{ w }}u * p.plane);
## endfor
## for w in range(3)
  if (0u{% for v in range(width) %} | sums{{ w }}[{{ v }}]{% endfor %}) != 0u { sums_store(first + {{ w }}u * p.plane, array<u32, WIDTH>()); }
## endfor
## endif
  if (0u{% for v in range(width) %} | entries[{{ v }}]{% endfor %}) != 0u { table_store(first, array<u32, WIDTH>()); }
  commit(first, Carries(
## for v in range(width)
    finalized(carries[{{ v }}], entries[{{ v }}], first + {{ v }}u, vec3u({% if quantity == "fixed_point" %}sums0[{{ v }}], sums1[{{ v }}], sums2[{{ v }}]{% endif %})),
## endfor
  ));
}

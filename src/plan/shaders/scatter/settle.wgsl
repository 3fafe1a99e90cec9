// Folds a table from scatter/tally into its window of data, WIDTH destinations a thread, and
// leaves the table zeroed for the next window.
## include "common/ends"
## include "scatter/fixed_point"

fn settled(carry: Carry, entry: u32, destination: u32) -> Carry {
## if tally == "positions"
  return select(carry_of(lift(decode(updates_get(max(entry, 1u) - 1u)))), carry, entry == 0u);
## else if tally == "fixed_point"
  let sum = vec3u(sums[destination], sums[destination + p.plane], sums[destination + 2u * p.plane]);
  if all(sum == vec3u()) { return carry; }
  return absorb(carry, from_fixed(sum, max(entry, common_exponent(exponent_range[0]))));
## else
  return select(absorb(carry, entry), carry, entry == 0u);
## endif
}

fn kernel(group: u32, thread: u32) {
  let first = p.first + (group * THREADS + thread) * WIDTH;
  if first >= p.end { return; }
  let entries = table_load(first);
  let carries = begin(first);
  table_store(first, array<u32, WIDTH>());
  commit(first, Carries({% for v in range(width) %}settled(carries[{{ v }}], entries[{{ v }}], first + {{ v }}u), {% endfor %}));
}

// Lists `p.count` updates, or rows of updates, as (destination, payload) pairs for sorting. Keys
// count in units of `p.key_unit` elements; `p.key_count` is the key of an update that goes nowhere.
// The payload is the update itself where that fits, and otherwise its place.
## include "scatter/sites"

fn kernel(group: u32, thread: u32) {
  let position = group * THREADS + thread;
  if position >= p.count { return; }
  let site = site_of(position);
  let destination = destination_of(site, index_at(site.index));
  let key = select(destination / p.key_unit, p.key_count, destination == NONE || is_cancelled());
  pairs[position] = vec2u(key, {% if inline_values %}updates_get(site.update){% else %}site.update{% endif %});
}

// Lists `p.count` updates, or rows of updates, as (destination, payload) pairs for sorting. Keys
// count in units of `p.key_unit` elements; `p.key_count` is the key of an update that goes nowhere.
// The payload is the update itself where that fits, and otherwise its place.
## include "scatter/sites"

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  let position = group_index(id) * THREADS + thread;
  if position >= p.count { return; }
  let site = site_of(position);
  let destination = destination_of(site, index_at(site.index));
  let key = select(destination / p.key_unit, p.key_count, destination == NONE || is_cancelled());
  pairs[position] = vec2u(key, {% if inline_values %}updates_get(site.update){% else %}site.update{% endif %});
}

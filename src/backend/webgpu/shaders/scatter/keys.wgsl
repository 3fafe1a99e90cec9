// Gives the first pass of a sort `p.count` updates, or rows of updates, as (key, payload) pairs. A
// key is a destination, in units of `p.key_unit` elements for rows, plus `p.key_offset`. The payload
// is the update itself where that fits, and otherwise its place.
## include "scatter/tile"

## if exists("checks_indices")
var<private> first_bad = NONE;
## endif

fn pair_at(position: u32) -> vec2u {
  let site = site_of(position);
  let index = index_at(site.index);
## if exists("checks_indices")
  first_bad = min(first_bad, select(NONE, site.index, is_bad(index)));
## endif
  let destination = destination_of(site, index);
  let key = destination{% if by_rows %} / p.key_unit{% endif %} + p.key_offset;
  return vec2u(select(key, p.nowhere, (destination == NONE) | is_cancelled()),
               {% if inline_values %}updates_get(site.update){% else %}site.update{% endif %});
}

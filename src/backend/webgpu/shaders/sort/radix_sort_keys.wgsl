// Makes the (key, payload) pairs of `p.count` updates, or rows of updates, as they are asked for. A
// key is a destination, in units of `p.key_unit` elements for rows, plus `p.key_offset`. The
// payload is the update itself where that fits a word, and otherwise its position.
## include "scatter/tile"

const BY_ROWS = {{ by_rows }};

fn pair_at(position: u32) -> vec2u {
  let at = offsets_of(position);
  let destination = destination_of(at, checked_index_at(at.index));
  let key = select(destination, destination / p.key_unit, BY_ROWS) + p.key_offset;
## if inline_values
  let payload = updates_get(at.update);
## else
  let payload = at.update;
## endif
  return vec2u(select(key, p.nowhere, (destination == NONE) | is_cancelled()), payload);
}

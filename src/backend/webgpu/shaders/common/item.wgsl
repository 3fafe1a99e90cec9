// An item from its element alone. `channel` is its sequence's place in [outer, inner], and `step`
// its place in that sequence.
fn item_of(value: Bits, channel: u32, step: u32) -> Item {
## if gives_positions
  return ranked(value, p.first_position + step * p.position_stride);
## else if combine == "affine"
  return Item(decode(constants_get(p.constants_base + min(channel, p.last_channel))), value);
## else
  return value;
## endif
}

// Pairs are sorted by the low `p.bits` of their bin's number alone. No slab has two bins that share
// those, and slabs were in order already, so each bin's pairs lie together. This is their order.
fn turn_of(bin: u32) -> u32 {
  return (bin & ((1u << p.bits) - 1u)) * (p.turns >> p.bits) + (bin >> p.bits);
}

// Pairs are sorted by the low `p.bits` of their bin's number alone. No two bins of a slab share
// those bits, the slabs were in order already, and the sort is stable. So each bin's pairs lie
// together, and this is the order in which the bins come.
fn order_of(bin: u32) -> u32 {
  return (bin & ((1u << p.bits) - 1u)) * (p.bins >> p.bits) + (bin >> p.bits);
}

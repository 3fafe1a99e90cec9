// The pairs that an earlier pass has left.

fn pair_at(position: u32) -> vec2u { return pairs_get(p.pairs_base + position); }

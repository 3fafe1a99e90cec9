// One pass of a stable radix sort of `p.count` (key, payload) pairs, by the digit at `p.shift`.
// A workgroup has a thread for each digit, and takes a tile of TILE pairs.

const DIGITS = THREADS;
const TILE = THREADS * {{ rounds }}u;

fn digit_of(pair: vec2u) -> u32 {
  return (pair.x >> p.shift) & p.digit_mask;
}

// `counts` is [digit, tile], with one more tile that holds each digit's total.
fn count_at(digit: u32, tile: u32) -> u32 {
  return digit * (p.tiles + 1u) + tile;
}

// What the three kernels of an LSD radix sort share. One pass sorts `p.count` (key, payload) pairs,
// stably, by the digit at bit `p.shift`. A workgroup has a thread for each value of the digit, and
// takes a tile of TILE pairs at a time. A span is `p.span` consecutive tiles.

const DIGITS = THREADS;
const TILE = THREADS * {{ rounds }}u;

fn digit_of(pair: vec2u) -> u32 {
  return (pair.x >> p.shift) & p.digit_mask;
}

// `counts` starts as [digit, span], with one more span that holds each digit's total.
fn count_at(digit: u32, span: u32) -> u32 {
  return digit * (p.spans + 1u) + span;
}

// Then comes [tile, digit], which counts the earlier tiles of the same span.
fn within_span_at(digit: u32, tile: u32) -> u32 {
  return (p.spans + 1u + tile) * (p.digit_mask + 1u) + digit;
}

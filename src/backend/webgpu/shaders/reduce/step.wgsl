// One step of a sequence that a single thread reduces from left to right.
## include "common/item"

// A step beyond either end of the sequence changes nothing.
fn advance_within(acc: Acc, stored: Stored, step: u32) -> Acc {
  return advance(acc, select(neutral(), item_of(decode(stored), 0u, step), step < p.length));
}

// One step of a sequence that a single thread scans from left to right.

// Folds `item` into `acc`, and returns the element to store for it.
fn scan_step(acc: ptr<function, Acc>, item: Item, is_first: bool) -> Result {
  let before = *acc;
  *acc = advance(before, item);
## if exclusive and sums_floats and carry_in == "nothing"
  // The identity is -0, but an empty sum is +0.
  if is_first { return 0u; }
## endif
  return encode(finish({% if exclusive %}before{% else %}*acc{% endif %}));
}

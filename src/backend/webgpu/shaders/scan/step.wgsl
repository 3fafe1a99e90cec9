// One step of a sequence that a single thread scans.

// Folds `item` into `local`, and returns the element to store for it.
fn scan_step(carry: Carry, local: ptr<function, Acc>, item: Item, first: bool) -> Bits {
  let before = *local;
  *local = advance(before, item);
## if exclusive and combine == "add" and float and carry_in == "nothing"
  // The identity is -0, but an empty sum is +0.
  if first { return 0u; }
## endif
  return encode(finish(view(carry, {% if exclusive %}before{% else %}*local{% endif %})));
}

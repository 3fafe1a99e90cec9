// What the scan kernels share: reading items, and one step of a lane.

## if not exists("staged")
fn load_items(at: u32) -> array<Item, WIDTH> {
  let b = input_load(at);
## if rule == "affine"
  let a = coefficient_load(at);
  return array({% for v in range(width) %}Item(decode(a[{{ v }}]), decode(b[{{ v }}])), {% endfor %});
## else
  return array({% for v in range(width) %}decode(b[{{ v }}]), {% endfor %});
## endif
}
## endif

// Folds `item` into `local`, and returns the element to store for it.
fn scan_step(carry: Carry, local: ptr<function, Acc>, item: Item, first: bool) -> Bits {
  let before = *local;
  *local = advance(before, item);
## if exclusive and rule == "sum" and float and origin == "nothing"
  // The identity is -0, but an empty sum is +0.
  if first { return 0u; }
## endif
  return encode(finish(view(carry, {% if exclusive %}before{% else %}*local{% endif %})));
}

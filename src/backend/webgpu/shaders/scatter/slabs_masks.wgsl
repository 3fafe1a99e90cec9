// Folds a batch in order, for any rule. Each update leaves its value in workgroup memory, and sets
// the bit of its step in its destination's mask, whose words are the planes of `table`. The thread
// that owns the destination then walks those bits, from the highest.

var<workgroup> values: array<Stored, THREADS * LOADS>;  // As [row, column].

fn deposit(batch: Batch, thread: u32) {
## for k in range(loads)
  if thread < p.pass_rows * p.bin_columns {
    values[{{ k }}u * p.pass_rows * p.bin_columns + thread] = batch[{{ k }}].value;
  }
## endfor
## for k in range(loads)
  if batch[{{ k }}].slot != NONE {
    let step = batch[{{ k }}].step;
    atomicOr(&table[step / 32u][batch[{{ k }}].slot], SIGN >> (step % 32u));
  }
## endfor
}

fn take_word(plane: u32, slot: u32) -> u32 {
  if plane >= {{ planes }}u { return 0u; }
  let word = atomicLoad(&table[plane][slot]);
## if not many_slabs
  atomicStore(&table[plane][slot], 0u);
## endif
  return word;
}

fn folded(carry: Carry, item: Item) -> Carry {
## if splits_exponent
  // A normal factor is quicker to split.
  var factor = Acc((item & ~INFINITY) | ONE, 0u, exponent_of(item) - 127u, 0u);
  if !is_normal(item) { factor = lift(item); }
  return combine_in_thread(carry, factor);
## else
  return close(carry, advance(open(carry), item));
## endif
}

// `lowest` is the place in `values` of the first word's lowest bit.
fn walk(before: Carry, words: vec2u, lowest: u32) -> Carry {
  var carry = before;
  if all(words == vec2u()) { return carry; }
  let second = vec2u(words.y, lowest + 32u * p.bin_columns);
  // The bits that are left of one word, and the place of its lowest.
  var left = select(vec2u(words.x, lowest), second, words.x == 0u);
  loop {
    let bit = firstLeadingBit(left.x);
    carry = folded(carry, decode(values[left.y - bit * p.bin_columns]));
    left.x ^= 1u << bit;
    left = select(left, second, (left.x == 0u) & (left.y == lowest));
    if left.x == 0u { break; }
  }
## if splits_exponent
  carry = combine(carry, identity());  // This normalizes it.
## endif
  return carry;
}

fn collect(before: Carry, bin: Bin, slot: u32) -> Carry {
  var first = slot - quotient(slot, p.bin_columns) * p.bin_columns;
## if many_slabs
  let slab = quotient(slot, p.slots * p.bin_columns) - bin.slabs_before_box;
  first += slab * p.length * p.bin_columns;
## endif
  var carry = before;
  // A warp takes as long as its fullest mask, so it wastes less on two words at a time.
## for pair in range(mask_pairs)
  carry = walk(carry, vec2u(take_word({{ 2 * pair }}u, slot), take_word({{ 2 * pair + 1 }}u, slot)),
               first + {{ 64 * pair + 31 }}u * p.bin_columns);
## endfor
  return carry;
}

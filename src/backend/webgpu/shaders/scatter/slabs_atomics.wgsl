// Accumulates a batch in `table` by integer atomics, which give the same bits in any order.

## if rounds
// A float sum is in fixed point, with a unit that the largest update of the batch to each
// destination sets. So the table's planes are that update, and the high and low words of the sum.
// An update has 18 bits in each word, so that a batch of 8192 cannot overflow either.

// The sign is the lowest bit, so that these order by magnitude, and NaNs come last.
fn entry_of_largest(update: Update) -> u32 {
  let value = decode(update.value);
  return (value << 1u) | (value >> 31u);
}

// With a lower one, the scale of the high word would not be a float.
fn exponent_in(key: u32) -> u32 { return max(key >> 24u, 16u); }

// For a magnitude of up to 2^22. The sum has no fraction, so its low bits are the integer.
fn rounded_product(a: f32, b: f32) -> u32 { return as_bits(fma(a, b, 0x1.8p23f)) - 0x4b400000u; }

// This is in floats because a GPU has twice as many units for them.
fn entry_of_sum(update: Update) -> vec2u {
  let key = atomicLoad(&table[0][min(update.slot, SLOTS - 1u)]);
  let scale = as_float((270u - exponent_in(key)) << 23u);
  let value = as_float(decode(update.value));
  let high = rounded_product(value, scale);
  let rest = opaque(fma(value, scale, -f32(bitcast<i32>(high))));
  return vec2u(high, rounded_product(rest, 0x1p18f));
}

// Once every key is recorded, this makes a NaN of each -inf that meets a +inf.
fn meet_infinities(batch: Batch) {
  var found = false;
## for k in range(loads)
  found |= decode(batch[{{ k }}].value) == INFINITY;
## endfor
  if !found { return; }
## for k in range(loads)
  if decode(batch[{{ k }}].value) == INFINITY && batch[{{ k }}].slot != NONE {
    let slot = batch[{{ k }}].slot;
    if atomicLoad(&table[0][slot]) != (INFINITY << 1u) { record_largest(slot, NAN << 1u); }
  }
## endfor
}

fn collect(carry: Carry, bin: Bin, slot: u32) -> Carry {
  let key = atomicLoad(&table[0][slot]);
  let words = vec2u(atomicLoad(&table[1][slot]), atomicLoad(&table[2][slot]));
## for plane in range(3)
  atomicStore(&table[{{ plane }}][slot], 0u);
## endfor
  let parts = vec2f(bitcast<vec2i>(words));
  let sum = device_multiply(as_bits(fma(parts.x, 0x1p-16f, parts.y * 0x1p-34f)),
                            exponent_in(key) << 23u);
  let term = select((key >> 1u) | (key << 31u), sum, key < (INFINITY << 1u));
  return select(absorb(carry, term), carry, key == 0u);
}
## else if combine == "replace"
fn entry_of_largest(update: Update) -> u32 { return update.rank; }

fn collect(carry: Carry, bin: Bin, slot: u32) -> Carry {
  let rank = atomicLoad(&table[0][slot]);
  return select(carry_of(lift(decode(update_of_rank(max(rank, 1u))))), carry, rank == 0u);
}
## else
fn entry_of_{{ quantities.0 }}(update: Update) -> u32 { return lift(decode(update.value)); }

fn collect(carry: Carry, bin: Bin, slot: u32) -> Carry {
  return absorb(carry, atomicLoad(&table[0][slot]));
}
## endif

fn record_largest(slot: u32, entry: u32) { atomicMax(&table[0][slot], entry); }
## if rounds
fn record_sum(slot: u32, entry: vec2u) {
  atomicAdd(&table[1][slot], entry.x);
  atomicAdd(&table[2][slot], entry.y);
}
## else
fn record_sum(slot: u32, entry: u32) { atomicAdd(&table[0][slot], entry); }
## endif

// A thread merges its own repeats first, since atomics on one word are serialized.
fn deposit(batch: Batch, thread: u32) {
## for quantity in quantities
## if not loop.is_first
  workgroupBarrier();
  meet_infinities(batch);
## endif
  {
## for k in range(loads)
    var entry{{ k }} = entry_of_{{ quantity }}(batch[{{ k }}]);
## endfor
## for k in range(loads)
## if k + 1 >= loads
    let repeats{{ k }} = false;
## else
    let repeats{{ k }} = batch[{{ k }}].slot == batch[{{ k + 1 }}].slot;
## if quantity == "sum"
    if repeats{{ k }} { entry{{ k + 1 }} += entry{{ k }}; }
## else
    if repeats{{ k }} { entry{{ k + 1 }} = max(entry{{ k + 1 }}, entry{{ k }}); }
## endif
## endif
    if !repeats{{ k }} & (batch[{{ k }}].slot != NONE) {
      record_{{ quantity }}(batch[{{ k }}].slot, entry{{ k }});
    }
## endfor
  }
## endfor
}

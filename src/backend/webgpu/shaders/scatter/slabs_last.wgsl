// Replacement, with a bin's data in `table`. The word of a destination that has updates is dead,
// so it serves to find the last of them. Later batches have later updates.

fn deposit(batch: Batch, thread: u32) {
## for k in range(loads)
  let slot{{ k }} = batch[{{ k }}].slot;
  if slot{{ k }} != NONE { atomicStore(&table[0][slot{{ k }}], 0u); }
## endfor
  workgroupBarrier();
## for k in range(loads)
  if slot{{ k }} != NONE { atomicMax(&table[0][slot{{ k }}], batch[{{ k }}].rank); }
## endfor
  workgroupBarrier();
## for k in range(loads)
  let last{{ k }} = atomicLoad(&table[0][min(slot{{ k }}, SLOTS - 1u)]);
## endfor
  workgroupBarrier();
## for k in range(loads)
  if (slot{{ k }} != NONE) & (last{{ k }} == batch[{{ k }}].rank) {
    atomicStore(&table[0][slot{{ k }}], batch[{{ k }}].value);
  }
## endfor
}

fn collect(carry: Carry, bin: Bin, slot: u32) -> Carry { return atomicLoad(&table[0][slot]); }

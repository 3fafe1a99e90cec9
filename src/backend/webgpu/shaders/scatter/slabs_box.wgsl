// Reads a bin's updates where they lie. The window is [slabs, p.slots, p.slot_stride]. The box of
// updates is [p.slabs, p.length, p.columns], and starts at `p.first_slab` and `p.first_column` of
// the window. `p.strides` has the box's strides on those three axes, in updates and in indices.
//
// A bin is a strip of `p.bin_columns` columns, either of `p.bin_slabs` slabs or of a part of one;
// see scatter/slabs_filter. A row is the strip's updates at one step of one slab. The workgroup
// reads `p.pass_rows` rows at a time, and a thread keeps to one column.
## include "scatter/tile"

struct Bin {
  // Its first destination in the window, the end of its last slab, and its first column.
  first: u32,
  end: u32,
  column: u32,
  part: u32,
  chunk: u32,
  slabs_before_box: u32,
  // Its rows, and where the first lies in updates and in indices.
  rows: u32,
  origin: vec2u,
}

// For a dividend below 2^20. A GPU takes 25 instructions to divide integers.
fn quotient(dividend: u32, divisor: u32) -> u32 {
  return select(u32((f32(dividend) + 0.5) / f32(divisor)), dividend, divisor == 1u);
}

fn bin_of(group: u32) -> Bin {
  let column = group % p.strips * p.bin_columns;
  let part = extractBits(group / p.strips, 0u, p.part_bits);
  let chunk = ((group / p.strips) >> p.part_bits) % p.chunks;
  let slab = ((group / p.strips) >> p.part_bits) / p.chunks * p.bin_slabs;
  let slabs = max(vec2u(slab, slab + p.bin_slabs), vec2u(p.first_slab));
  let in_box = min(slabs - p.first_slab, vec2u(p.slabs));
  let step = chunk * p.chunk_steps;
  return Bin((slab * p.slots + (part << p.granule_bits)) * p.slot_stride + column,
             min((slab + p.bin_slabs) * p.slots, p.window_rows) * p.slot_stride,
             column, part, chunk, slabs.x - slab,
             (in_box.y - in_box.x) * min(p.chunk_steps, p.length - step),
             vec2u(p.updates_base, p.indices_base) + in_box.x * p.strides[0].xy +
                 step * p.strides[1].xy);
}

// Where a slot of the bin lies in the window, or NONE.
fn position_of(bin: Bin, slot: u32) -> u32 {
## if is_contiguous
  return select(NONE, bin.first + slot, bin.first + slot < bin.end);
## else
  let size = p.bin_columns << p.granule_bits;
  let granule = quotient(slot, size);
  let within = slot - granule * size;
  let row = granule << (p.part_bits + p.granule_bits);
  let at = bin.first + row * p.slot_stride + within;
  let in_strip = within < ((p.slot_stride - bin.column) << p.granule_bits);
  // Past the window's rows, `at` may have wrapped round.
  return select(NONE, at, in_strip & (row < p.window_rows) & (at < bin.end));
## endif
}

## if filters
## include "scatter/slabs_filter"
## else
fn count_rows(bin: Bin, thread: u32) -> u32 { return bin.rows; }
fn list_rows(bin: Bin, start: u32, thread: u32) -> u32 { return p.batch_rows; }
## endif

fn load_batch(bin: Bin, start: u32, rows: u32, thread: u32) -> Batch {
  let pass_row = quotient(thread, p.bin_columns);
  let column = thread - pass_row * p.bin_columns;
  let box_column = bin.column + column - p.first_column;
  let end = select(0u, rows, pass_row < p.pass_rows);
  let is_real = box_column < p.columns;
  let origin = bin.origin + min(box_column, p.columns - 1u) * p.strides[2].xy;
  var batch: Batch;
## for k in range(loads)
  {
    let wanted = start + pass_row + {{ k }}u * p.pass_rows;
    let row = min(wanted, rows - 1u);
## if filters
    let step = listed_row(row - start);
    let slab = 0u;
## else if many_slabs
    let slab = quotient(row, p.length);
    let step = row - slab * p.length;
## else
    let step = row;
    let slab = 0u;
## endif
    let offset = slab * p.strides[0].xy + step * p.strides[1].xy;
    let slot = slot_of(checked_index_at(origin.y + offset.y));
## if filters
    let bin_row = row_in_part(slot);
## else if many_slabs
    let bin_row = (bin.slabs_before_box + slab) * p.slots + slot;
## else
    let bin_row = slot;
## endif
    batch[{{ k }}] = Update(
        select(NONE, bin_row * p.bin_columns + column, is_real & (wanted < end) & (slot < p.slots)),
        updates_get(origin.x + offset.x), origin.x + offset.x + 1u, step - start);
  }
## endfor
  return batch;
}

// Ranks count from 1, so that 0 can stand for no update.
fn update_of_rank(rank: u32) -> Stored { return updates_get(rank - 1u); }

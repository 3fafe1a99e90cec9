// Stream compaction, for a bin that is a part of a slab. The slab's rows are dealt to its
// 2^`p.part_bits` parts in granules of 2^`p.granule_bits`, so that a busy region is shared out. The
// workgroup reads all the indices of its chunk, up to 32 a thread, and lists the rows of its part.
## include "sort/radix_sort_prefix"

var<workgroup> scratch: array<atomic<u32>, {{ list_size }}>;  // For the count, and then the list.
var<workgroup> row_count: u32;

// A bit for each of this thread's rows that has yet to be listed, and the place of the first.
var<private> unlisted: u32;
var<private> next_place: u32;

fn row_in_part(slot: u32) -> u32 {
  let granule = (slot >> p.granule_bits) >> p.part_bits;
  return (granule << p.granule_bits) | (slot & ((1u << p.granule_bits) - 1u));
}

// The low word is enough here. Some part lists a bad index, and finds it out when it reads the row.
fn slot_if_good(at: u32) -> u32 {
  return slot_of({% if short_axis %}signed_index(indices_get(at)){% else %}index_at(at){% endif %});
}

fn count_rows(bin: Bin, thread: u32) -> u32 {
  if thread == 0u { atomicStore(&scratch[0], 0u); }
  let part_mask = ((1u << p.part_bits) - 1u) << p.granule_bits;
  for (var bit = 0u; bit * THREADS < bin.rows; bit += {{ index_loads }}u) {
    var found = 0u;
## for k in range(index_loads)
    {
      let row = min((bit + {{ k }}u) * THREADS + thread, bin.rows - 1u);
      let slot = slot_if_good(bin.origin.y + row * p.strides[1].y);
      if (slot & part_mask) == (bin.part << p.granule_bits) { found |= 1u << {{ k }}u; }
    }
## endfor
    unlisted |= found << bit;
  }
  unlisted = extractBits(unlisted, 0u, (bin.rows + THREADS - 1u - thread) / THREADS);
  workgroupBarrier();
  if unlisted != 0u { next_place = atomicAdd(&scratch[0], countOneBits(unlisted)); }
  workgroupBarrier();
  if thread == 0u { row_count = atomicLoad(&scratch[0]); }
  let rows = workgroupUniformLoad(&row_count);
## if rounds
  // Each batch is rounded, so each must have the same rows in every run.
  if rows > p.batch_rows {
    next_place = sum_before(thread, countOneBits(unlisted));
    workgroupBarrier();
  }
## endif
  return rows;
}

// Lists the rows of the batch from `start`.
fn list_rows(bin: Bin, start: u32, thread: u32) -> u32 {
  for (; unlisted != 0u && next_place < start + p.batch_rows; next_place++) {
    atomicStore(&scratch[next_place - start], firstTrailingBit(unlisted) * THREADS + thread);
    unlisted &= unlisted - 1u;
  }
  workgroupBarrier();
  return p.batch_rows;
}

fn listed_row(place: u32) -> u32 {
  return atomicLoad(&scratch[min(place, p.batch_rows - 1u)]);
}

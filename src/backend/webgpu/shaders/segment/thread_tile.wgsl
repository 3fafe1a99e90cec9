// scan/thread_tile for segments. A thread takes one column of one segment of one slab, which are
// numbered as [outer, `p.units`, inner]. A dispatch takes only the segments of `p.shortest` to
// `p.longest` rows, and gives other threads a tile whose `sequence` is NONE and whose length is 0.
## include "segment/offsets"

fn no_tile() -> ThreadTile { return ThreadTile(NONE, 0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u); }

fn tile_in_segment(slab: u32, segment: u32, column: u32, step: u32) -> ThreadTile {
  let start = offset_at(segment);
  let end = offset_at(segment + 1u);
  if end - start < p.shortest || end - start > p.longest { return no_tile(); }
  let origin = select(start, p.length - end, p.input_stride != p.inner);
  let output_origin = select(start, p.length - end, p.output_stride != p.inner);
  let offset = slab * p.slab_stride + column;
## if exists("has_windows")
  if !takes_step(offset + origin * p.input_stride, step) { return no_tile(); }
## endif
  return ThreadTile((slab * p.segments + segment) * p.inner + column, slab * p.inner + column,
                    column, offset + origin * p.input_stride,
                    offset + output_origin * p.output_stride, origin, end - start, step,
                    steps_from(step, end - start));
}

fn slab_of(index: u32) -> u32 { return min(index / p.inner / p.units, p.last_slab); }
fn unit_of(index: u32) -> u32 { return index / p.inner - slab_of(index) * p.units; }

## if unit == "slot"
struct Chunk {
  tile: ThreadTile,
  // Which of its segment's chunks of ITEMS rows it is, and where the first of them is in `tree`.
  number: u32,
  first_node: u32,
}

fn no_chunk() -> Chunk { return Chunk(no_tile(), 0u, 0u); }
fn chunks_of(own: ThreadTile) -> u32 { return (own.length + ITEMS - 1u) / ITEMS; }

// A unit is every `p.unit_size`th slot. `tree` is [outer, `p.slots`, inner].
fn chunk_at(index: u32) -> Chunk {
  let slab = slab_of(index);
  let slot = unit_of(index) * p.unit_size;
  if index >= p.vectors || slots[slot] == NONE { return no_chunk(); }
  let first = first_slot(slots[slot], offset_at(slots[slot]));
  let column = index % p.inner;
  return Chunk(tile_in_segment(slab, slots[slot], column, (slot - first) * ITEMS), slot - first,
               (slab * p.slots + first) * p.inner + column);
}
## else
fn thread_tile_at(index: u32, step: u32) -> ThreadTile {
  if index >= p.vectors || status[0].x != 0u { return no_tile(); }
  var segment = unit_of(index);
## if unit == "row"
  // Only a few segments are long enough, so a unit is every `p.unit_size`th row. The first such row
  // in a segment stands for it.
  let row = segment * p.unit_size;
  segment = segment_holding(row, false);
  if row - offset_at(segment) >= p.unit_size { return no_tile(); }
## endif
  return tile_in_segment(slab_of(index), segment, index % p.inner, step);
}
## endif

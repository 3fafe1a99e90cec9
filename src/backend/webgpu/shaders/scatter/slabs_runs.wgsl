// Reads a bin's updates from the tiles of scatter/partition, each of which has a run of them. Here
// a row is a tile. A batch takes whole runs, so it has the same updates whatever their order in a
// run. They are listed in pieces of up to `p.lanes` pairs, one for each of so many threads.
## include "common/cancel"
## include "scatter/partition_pairs"
## include "sort/radix_sort_prefix"

// The block scan's; then each run, and the place of its first piece; and then the list. A piece is
// its position in the slab, and its length less 1.
var<workgroup> scratch: array<atomic<u32>, 2u * THREADS>;
var<workgroup> listed: vec2u;  // The tiles and pieces of a batch.
var<private> listed_pieces: u32;

struct Bin {
  // Its first destination in the window, and the end of its slab.
  first: u32,
  end: u32,
  first_run: u32,
  first_pair: u32,
  rows: u32,
}

fn bin_of(group: u32) -> Bin {
  let slab = group / p.bins;
  let in_box = slab - p.first_slab;
  return Bin(slab * p.slab + group % p.bins * BIN_SIZE, (slab + 1u) * p.slab,
             in_box * p.tiles * p.bins + group % p.bins, in_box * p.slab_updates,
             select(0u, p.tiles, in_box < p.slabs));
}

fn position_of(bin: Bin, slot: u32) -> u32 {
  return select(NONE, bin.first + slot, slot < min(BIN_SIZE, bin.end - bin.first));
}

fn count_rows(bin: Bin, thread: u32) -> u32 { return bin.rows; }

// Each batch's runs are fetched during the one before.
var<private> fetched: u32;

fn fetch_run(bin: Bin, start: u32, thread: u32) {
  let tiles = min(p.batch_rows, bin.rows - start);
  fetched = 0u;
  if thread < tiles { fetched = runs[bin.first_run + (start + thread) * p.bins]; }
}

// A binary search for the run that has a piece, so that a long run is not listed by one thread.
fn piece_at(place: u32, start: u32) -> u32 {
  var tile = 0u;
## for stride in [512, 256, 128, 64, 32, 16, 8, 4, 2, 1]
## if stride < threads
  if atomicLoad(&scratch[tile + {{ stride }}u]) <= place { tile += {{ stride }}u; }
## endif
## endfor
  let run = atomicLoad(&scratch[THREADS + tile]);
  let skipped = (place - atomicLoad(&scratch[tile])) * p.lanes;
  let at = (start + tile) * TILE + (run >> 16u) + skipped;
  return (at << 5u) | (min((run & 0xffffu) - skipped, p.lanes) - 1u);
}

fn list_rows(bin: Bin, start: u32, thread: u32) -> u32 {
  if start == 0u { fetch_run(bin, 0u, thread); }
  let pieces = ((fetched & 0xffffu) + p.lanes - 1u) / p.lanes;
  let place = sum_before(thread, pieces);
  workgroupBarrier();
  atomicStore(&scratch[thread], place);
  atomicStore(&scratch[THREADS + thread], fetched);
  if place + pieces > TILE / p.lanes {
    if place <= TILE / p.lanes { listed = vec2u(thread, place); }
  } else if thread + 1u == min(p.batch_rows, bin.rows - start) {
    listed = vec2u(thread + 1u, place + pieces);
  }
  let taken = workgroupUniformLoad(&listed);
  listed_pieces = taken.y;
  fetch_run(bin, start + taken.x, thread);

  var found = vec2u();
  if thread < taken.y { found.x = piece_at(thread, start); }
  if p.lanes < LOADS && THREADS + thread < taken.y { found.y = piece_at(THREADS + thread, start); }
  workgroupBarrier();
  atomicStore(&scratch[thread], found.x);
  atomicStore(&scratch[THREADS + thread], found.y);
  workgroupBarrier();
  return taken.x;
}

fn load_batch(bin: Bin, start: u32, rows: u32, thread: u32) -> Batch {
  let lane = thread % p.lanes;
  var batch: Batch;
## for k in range(loads)
  {
    let place = (thread + {{ k }}u * THREADS) / p.lanes;
    let piece = atomicLoad(&scratch[place]);
    let at = (piece >> 5u) + min(lane, piece & 31u);
    let parts = unpacked(pairs[bin.first_pair + at]);
    let is_real = (place < listed_pieces) & (lane <= (piece & 31u));
    let rank = (at & ~(TILE - 1u)) | parts.z;
    batch[{{ k }}] = Update(select(NONE, parts.x, is_real), parts.y, rank, 0u);
  }
## endfor
  return batch;
}

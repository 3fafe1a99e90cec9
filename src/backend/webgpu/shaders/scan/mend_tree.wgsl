// After a single pass in which a tile gave up waiting: builds the upper levels of each chain's
// tree, with the bits that its tiles would have given them. A workgroup takes a chain.
## include "common/seats"
## include "scan/tree"

fn kernel(chain: u32, thread: u32) {
  let seat = seat_of(thread);
  for (var level = 0u; level + 1u < p.levels; level++) {
    let shift = (level + 1u) * p.radix_bits;
    for (var parent = 0u; parent < (p.tiles >> shift); parent++) {
      let tile = ((parent + 1u) << shift) - 1u;
      let before = gather(chain, tile, seat, level, level + 1u, lane_starts(tile).y);
      if speaks_for_column(seat) {
        let last = read_node(node_at(chain, level, tile >> (level * p.radix_bits), seat));
        publish(node_at(chain, level + 1u, parent, seat), join(before, last.value), READY);
      }
    }
    storageBarrier();
  }
}

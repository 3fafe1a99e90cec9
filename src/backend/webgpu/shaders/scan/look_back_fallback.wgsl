// After a single pass in which a tile gave up waiting: builds the upper levels of each chain's
// tree, with the bits that its tiles would have given them. A workgroup takes a chain.
## include "common/block_scan"
## include "scan/tree"

fn kernel(chain: u32, thread: u32) {
  let coords = coords_of(thread);
  for (var level = 0u; level + 1u < p.levels; level++) {
    let shift = (level + 1u) * p.radix_bits;
    for (var parent = 0u; parent < (p.tiles >> shift); parent++) {
      let tile = ((parent + 1u) << shift) - 1u;
      let before = gather(chain, tile, coords, level, level + 1u, sequence_starts(tile).y);
      if is_column_leader(coords) {
        let last = read_node(node_at(chain, level, tile >> (level * p.radix_bits), coords));
        publish(node_at(chain, level + 1u, parent, coords), join(before, last.value));
      }
    }
    storageBarrier();
  }
}

// How a tile learns the total of its predecessors, in each mode of scan/tiles.
## include "scan/tree"

// Returns the total as it was published, to the threads that did so.
fn publish_total(chain: u32, tile: u32, coords: ThreadCoords, tile_total: Accs) -> Accs {
  if !is_column_leader(coords) { return tile_total; }
  return publish(node_at(chain, 0u, tile, coords), tile_total);
}

## if mode == "single_pass"
fn look_back(chain: u32, tile: u32, coords: ThreadCoords, tile_total: Accs) -> Accs {
  // The last child publishes its parent before it waits for anything above.
  let starts = sequence_starts(tile);
  var own = tile_total;
  var before: Accs;
  for (var level = 0u; ; level++) {
    let shift = (level + 1u) * p.radix_bits;
    let closes = level + 1u < p.levels && ((tile + 1u) & ((1u << shift) - 1u)) == 0u;
    before = gather(chain, tile, coords, select(0u, level, closes), select(p.levels, level + 1u, closes),
                    select(starts.x, starts.y, closes));
    if !closes { break; }
    if is_column_leader(coords) && atomicLoad(&stalled) == 0u {
      own = publish(node_at(chain, level + 1u, tile >> shift, coords), join(before, own));
    }
  }
  return before;
}

// A tile that gave up writes no output, so its input survives even in place. It writes the grids of
// the two indirect dispatches that will finish its work.
fn defer(group: u32) {
  atomicStore(&nodes[p.marks + group], 1u);
## for word in ["p.grid_width", "p.grid_height", "1u", "0u", "p.chains_width", "p.chains_height", "1u"]
  atomicStore(&indirect_args[{{ loop.index }}], {{ word }});
## endfor
}
## else
fn look_back(chain: u32, tile: u32, coords: ThreadCoords, tile_total: Accs) -> Accs {
  return gather(chain, tile, coords, 0u, p.levels, sequence_starts(tile).x);
}
## endif

## if mode == "deferred"
var<workgroup> mark: u32;

fn was_deferred(group: u32, thread: u32) -> bool {
  if thread == 0u { mark = atomicLoad(&nodes[p.marks + group]); }
  return workgroupUniformLoad(&mark) != 0u;
}
## endif

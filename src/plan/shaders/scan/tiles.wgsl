// The parallel scan of [p.outer, p.length, p.packs * WIDTH]. A tile is `p.segments` runs of ROWS
// steps, by `p.columns` packs; each thread holds one run of one pack in registers. Narrow tiles are
// contiguous and come through the stage. Wide ones are strips, read where they lie.
//
// Modes: "alone" where a tile holds whole lanes; "totals" and then "prefixes" as two passes;
// "single_pass", and then "deferred" for the tiles that gave up waiting, if any.
## include "common/ends"
## include "common/seats"
## include "scan/step"
## if exists("staged")
## include "scan/tile_runs"
## endif
## if mode != "alone"
## include "scan/look_back"
## endif

const ROWS = {{ rows }}u;

fn kernel(group: u32, thread: u32) {
## if mode == "deferred"
  if !was_deferred(group, thread) { return; }
## else if mode == "single_pass"
  if thread == 0u { atomicStore(&stalled, 0u); }
## endif
  let strip = group % p.strips;
  let tile = group / p.strips % p.tiles;
  let block = group / p.strips / p.tiles;
  let seat = seat_of(thread);
  let outer = block * p.slabs + seat.slab;
  let pack = strip * p.columns + seat.column;
  let start = (tile * p.segments + seat.segment) * ROWS;
  let live = seat.slab < p.slabs && outer < p.outer && pack < p.packs;
  var steps = select(0u, min(ROWS, p.length - min(start, p.length)), live);

## if exists("staged")
  let tile_start = tile * p.segments * ROWS;
  let height = min(p.segments * ROWS, p.length - tile_start);
  let reversed = p.input_reversed != 0u;
  let source = tile_span(p.input_base, block * p.slabs, tile_start, height, reversed);
  let loaded = read_run(source, run_of(seat, input_lead(source), height, steps, reversed), thread);
## for k in range(rows)
  let item{{ k }}_0 = select(neutral(), loaded[{{ k }}], {{ k }}u < steps);
## endfor
## else
  let offset = outer * p.slab_stride + pack * WIDTH;
  let source = p.input_base + select(0u, offset + start * p.input_step, steps > 0u);
  let last = max(steps, 1u) - 1u;
## for k in range(rows)
  let loaded{{ k }} = load_items(source + min({{ k }}u, last) * p.input_step);
## endfor
## for k in range(rows)
## for v in range(width)
  let item{{ k }}_{{ v }} = select(neutral(), loaded{{ k }}[{{ v }}], {{ k }}u < steps);
## endfor
## endfor
## endif

  var own = identities();
## for v in range(width)
## for k in range(rows)
## if k % 4 == 3
  own[{{ v }}] = advance4(own[{{ v }}], item{{ k - 3 }}_{{ v }}, item{{ k - 2 }}_{{ v }}, item{{ k - 1 }}_{{ v }}, item{{ k }}_{{ v }});
## else if k >= rows - rows % 4
  own[{{ v }}] = advance(own[{{ v }}], item{{ k }}_{{ v }});
## endif
## endfor
## endfor
  scan_segments(seat, p.segments, own);
  let within_tile = cell_above(seat, 1u);
  let chain = block * p.strips + strip;

## if mode == "totals"
  if speaks_for_column(seat) {
    publish(node_at(chain, 0u, tile, seat), column_total(seat, p.segments), READY);
  }
## else
## if mode == "alone"
  let before = within_tile;
## else
  let before = join(look_back(chain, tile, seat, column_total(seat, p.segments)), within_tile);
## endif
## if mode == "single_pass"
  let gave_up = atomicLoad(&stalled) != 0u;
  if gave_up && thread == 0u { defer(group); }
  steps = select(steps, 0u, gave_up);
## endif

  let lane = select(0u, (outer * p.packs + pack) * WIDTH, live);
  var carries = absorb_all(begin(lane), before);
## if exists("staged")
  var results: array<Bits, ROWS>;
## else
  let destination = p.output_base + offset + start * p.output_step;
## endif
## for v in range(width)
  var local{{ v }} = open(carries[{{ v }}]);
## endfor
## for k in range(rows)
  {
    let stored = array({% for v in range(width) %}scan_step(carries[{{ v }}], &local{{ v }}, item{{ k }}_{{ v }}, {% if k == 0 %}start == 0u{% else %}false{% endif %}), {% endfor %});
## if exists("staged")
    results[{{ k }}] = stored[0];
## else
    if {{ k }}u < steps { output_store(destination + {{ k }}u * p.output_step, stored); }
## endif
  }
## if k % 17 == 16 or loop.is_last
## for v in range(width)
  carries[{{ v }}] = close(carries[{{ v }}], local{{ v }});
  local{{ v }} = open(carries[{{ v }}]);
## endfor
## endif
## endfor
  if steps > 0u && start + steps == p.length { commit(lane, carries); }
## if exists("staged")
  let flipped = p.output_reversed != 0u;
  var destination = tile_span(p.output_base, block * p.slabs, tile_start, height, flipped);
## if mode == "single_pass"
  if gave_up { destination.count = 0u; }
## endif
  write_run(destination, run_of(seat, output_lead(destination), height, steps, flipped), results, thread);
## endif
## endif
}

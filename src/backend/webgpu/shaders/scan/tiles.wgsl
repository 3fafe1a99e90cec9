// The parallel scan of [p.outer, p.length, p.vectors * WIDTH]. A tile is `p.thread_rows` by
// `p.columns` threads, and each holds ROWS steps of one vector in registers. Narrow tiles are
// contiguous and come through the stage. Wide ones are strips, read where they lie.
//
// Modes: "alone" where a tile holds whole sequences; "totals" and then "prefixes" as two passes;
// "single_pass", and then "deferred" for the tiles that gave up waiting, if any.
## include "common/carries"
## include "common/block_scan"
## include "scan/blocks"
## if exists("staged")
## include "scan/staged_rows"
## else
## include "scan/rows"
## endif
## if mode != "alone"
## include "scan/look_back"
## endif

const ROWS = {{ rows }}u;

// Float products go the way of scan/flat_tiles, with no heads, but for float32 strips: those lose by it.
## set by_summary = combine == "multiply" and float and (exists("staged") or bits < 32)
## if by_summary
const ITEMS_PER_THREAD = ROWS;
alias Items = array<Item, 4u * {{ blocks }}u>;
fn item_of(item: Item) -> Item { return item; }
## include "scan/thread_summary"
## include "scan/product_thread_scan"
## endif

fn kernel(group: u32, thread: u32) {
## if mode == "deferred"
  if !was_deferred(group, thread) { return; }
## else if mode == "single_pass"
  if thread == 0u { atomicStore(&stalled, 0u); }
## endif
  let strip = group % p.strips;
  let tile = group / p.strips % p.tiles;
  let block = group / p.strips / p.tiles;
  let coords = coords_of(thread);
  let outer = block * p.slabs + coords.slab;
  let vector = strip * p.columns + coords.column;
  let start = (tile * p.thread_rows + coords.thread_row) * ROWS;
  let live = coords.slab < p.slabs && outer < p.outer && vector < p.vectors;
  var steps = select(0u, min(ROWS, p.length - min(start, p.length)), live);

## if exists("staged")
  let tile_start = tile * p.thread_rows * ROWS;
  let height = min(p.thread_rows * ROWS, p.length - tile_start);
  let reversed = p.input_reversed != 0u;
  let source = tile_span(p.input_base, block * p.slabs, tile_start, height, reversed);
  let rows = read_items(source, thread_items_of(coords, input_lead(source), height, steps, reversed), thread);
## else
  let offset = outer * p.slab_stride + vector * WIDTH;
  let rows = read_rows(p.input_base + select(0u, offset + start * p.input_stride, steps > 0u), steps);
## endif

## if by_summary
## for v in range(width)
  let summary{{ v }} = summarise_items(Items({% for k in range(4 * blocks) %}
      {% if k < rows %}select(neutral(), items_of(rows[{{ k }}], 0u)[{{ v }}], {{ k }}u < steps){% else %}neutral(){% endif %},{% endfor %}), identity(), NONE);
## endfor
  let own = Accs({% for v in range(width) %}summary{{ v }}.total, {% endfor %});
## else
  var own = identities();
## for block in range(blocks)
## for v in range(width)
  own[{{ v }}] = advance4(own[{{ v }}]{% for i in range(4) %}{% set k = 4 * block + i %},
      {% if k < rows %}select(neutral(), items_of(rows[{{ k }}], 0u)[{{ v }}], {{ k }}u < steps){% else %}neutral(){% endif %}{% endfor %});
## endfor
## endfor
## endif
  block_scan(coords, p.thread_rows, own);
  let within_tile = cell_above(coords, 1u);
  let chain = block * p.strips + strip;

## if mode == "totals" or mode == "single_pass"
  let tile_total = publish_total(chain, tile, coords, column_total(coords, p.thread_rows));
## endif
## if mode != "totals"
## if mode == "alone"
  let before = within_tile;
## else
  let before = join(look_back(chain, tile, coords, {% if mode == "single_pass" %}tile_total{% else %}identities(){% endif %}), within_tile);
## endif
## if mode == "single_pass"
  let gave_up = atomicLoad(&stalled) != 0u;
  if gave_up && thread == 0u { defer(group); }
  steps = select(steps, 0u, gave_up);
## endif

  let sequence = select(0u, outer * p.inner + vector * WIDTH, live);
  let carries = absorb_all(sequence_start(sequence), before);
  if steps > 0u && start + steps == p.length { commit(sequence, absorb_all(carries, own)); }

  var results: Results;
## if by_summary
## for v in range(width)
  let outputs{{ v }} = scan_items(Items({% for k in range(4 * blocks) %}
      {% if k < rows %}items_of(rows[{{ k }}], p.zero)[{{ v }}]{% else %}neutral(){% endif %},{% endfor %}), total(carries[{{ v }}]), identity(), NONE, summary{{ v }}.range);
## for k in range(rows)
  results[{{ k }}][{{ v }}] = encode(outputs{{ v }}[{{ k }}]);
## endfor
## endfor
## else
## for v in range(width)
  var block{{ v }}: Block;
  block{{ v }}.end = running_from(total(carries[{{ v }}]));
## endfor
## for block in range(blocks)
## for v in range(width)
  block{{ v }} = scan_block(block{{ v }}.end{% for i in range(4) %}{% set k = 4 * block + i %},
      {% if k < rows %}items_of(rows[{{ k }}], p.zero)[{{ v }}]{% else %}neutral(){% endif %}{% endfor %});
## for i in range(4)
## if 4 * block + i < rows
  results[{{ 4 * block + i }}][{{ v }}] = encode(block{{ v }}.results[{{ i }}]);
## endif
## endfor
## endfor
## endfor
## endif

## if exists("staged")
  let flipped = p.output_reversed != 0u;
  var destination = tile_span(p.output_base, block * p.slabs, tile_start, height, flipped);
## if mode == "single_pass"
  if gave_up { destination.count = 0u; }
## endif
  write_items(destination, thread_items_of(coords, output_lead(destination), height, steps, flipped), results, thread);
## else
  write_rows(p.output_base + offset + start * p.output_stride, steps, results, thread, vector,
             vec2(coords.column > 0u, coords.column + 1u < p.columns && vector + 1u < p.vectors));
## endif
## endif
}

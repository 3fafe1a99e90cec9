// The parallel scan of rows, or of a few columns. The tensor is one flat sequence of steps, in which
// a new lane starts every `p.length`, so no length wastes a thread or splits a word. A thread holds
// a run of consecutive steps of every column, as aligned 16-byte packs. The cache makes such loads
// cheap, but not such stores, so results leave through workgroup memory. The modes are those of
// scan/tiles.
## include "common/ends"
## include "common/seats"
## include "scan/blocks"
## include "scan/run_totals"
## if mode != "alone"
## include "scan/look_back"
## endif

const COLUMNS = {{ columns }}u;
const RUN = {{ run }}u;      // Steps; no more than a lane has.
const PACKS = {{ packs }}u;  // In a run.
const PACK = {{ pack }}u;    // Elements.

// The runs' totals, and later a window of their results.
var<workgroup> stage: array<u32, {{ stage_words }}>;

// Steps and packs are numbered in scan order. Reversed, they start with `p.padding` steps of nothing.
fn pack_in_memory(number: u32) -> u32 {
  return {% if reversed %}p.tiles * p.tile_packs - 1u - {% endif %}number;
}

struct Pack {
  input: vec4u,
## if rule == "affine"
  coefficient: vec4u,
## endif
}

fn load_pack(number: u32) -> Pack {
  let at = p.input_base + min(pack_in_memory(number), p.pack_count - 1u) * PACK;
  return Pack(input_word(at){% if rule == "affine" %}, coefficient_word(at){% endif %});
}

fn items_of(pack: Pack, blind: u32) -> array<Item, PACK> {
  let b = input_unpack(pack.input ^ vec4u(blind));
## if rule == "affine"
  let a = coefficient_unpack(pack.coefficient ^ vec4u(blind));
## endif
  return array({% for e in range(pack) %}{% if rule == "affine" %}Item(decode(a[{{ e }}]), decode(b[{{ e }}])){% else %}decode(b[{{ e }}]){% endif %}, {% endfor %});
}

// The first lane of the slab that a run ends in.
fn last_slab(first_step: u32) -> u32 {
  let slab = min((first_step + RUN - 1u - p.padding) / p.length, p.outer - 1u);
  return {% if reversed %}(p.outer - 1u - slab){% else %}slab{% endif %} * COLUMNS;
}

// Where a lane starts at step `cut` of the block, its outputs replace those of the lane before.
fn scan_cut_block(running: Running, start: Acc, cut: u32, a: Item, b: Item, c: Item, d: Item) -> Block {
  let block = scan_block(running, a, b, c, d);
  if cut >= 4u { return block; }
  let fresh = scan_block(running_from(start), select(neutral(), a, cut == 0u), select(neutral(), b, cut <= 1u),
                         select(neutral(), c, cut <= 2u), d);
  return Block(array({% for k in range(4) %}select(block.results[{{ k }}], fresh.results[{{ k }}], cut <= {{ k }}u), {% endfor %}),
               fresh.end);
}

// Stores the results of a tile's first `count` packs, from `WINDOW` threads at a time.
fn store_runs(tile: u32, thread: u32, count: u32, results: array<vec4u, PACKS>) {
  const WINDOW = THREADS / {{ windows }}u;
  const PITCH = PACKS | 1u;  // Odd, to spread the runs over the memory banks.
## for w in range(windows)
  workgroupBarrier();
  if thread / WINDOW == {{ w }}u {
## for word in range(4 * packs)
    stage[thread % WINDOW * PITCH * 4u + {{ word }}u] = results[{{ word }} / 4][{{ word }} % 4];
## endfor
  }
  workgroupBarrier();
## for r in range(store_rounds)
  {
    let own = thread + {{ r }}u * THREADS;
    let slot = (own + own / PACKS * (PITCH - PACKS)) * 4u;
    let number = {{ w }}u * WINDOW * PACKS + own;
    let at = pack_in_memory(tile * p.tile_packs + number);
    if (own < WINDOW * PACKS) & (number < count) & (at < p.pack_count) {
      output_set_word(p.output_base + at * PACK, vec4u(stage[slot], stage[slot + 1u], stage[slot + 2u], stage[slot + 3u]));
    }
  }
## endfor
## endfor
}

fn kernel(tile: u32, thread: u32) {
## if mode == "deferred"
  if !was_deferred(tile, thread) { return; }
## else if mode == "single_pass"
  if thread == 0u { atomicStore(&stalled, 0u); }
## endif
## for q in range(packs)
  let pack{{ q }} = load_pack(tile * p.tile_packs + thread * PACKS + {{ q }}u);
## endfor
  let first_step = tile * p.tile_steps + thread * RUN;
  let cut = cut_after(position_of(first_step));
  // Never true. It makes the compiler start every load before the first branch.
  if (p.zero{% for q in range(packs) %} & pack{{ q }}.input.x{% if rule == "affine" %} & pack{{ q }}.coefficient.x{% endif %}{% endfor %}) != 0u { stage[thread] = 0u; }

  // Of the steps since the last start of a lane.
  var sums: array<Acc, COLUMNS>;
  let since = select(0u, cut, cut < RUN);
## for v in range(columns)
  sums[{{ v }}] = identity();
  if cut < RUN { sums[{{ v }}] = total(lane_start(last_slab(first_step) + {{ v }}u)[0]); }
## for block in range(blocks)
  sums[{{ v }}] = advance4(sums[{{ v }}]{% for k in range(4) %}{% set i = (v * blocks + block) * 4 + k %},
      {% if block * 4 + k < run %}select(neutral(), items_of(pack{{ at(pack_of, i) }}, 0u)[{{ at(element_of, i) }}], {{ block * 4 + k }}u >= since){% else %}neutral(){% endif %}{% endfor %});
## endfor
## endfor

  let befores = totals_before(tile, thread, sums);
## if mode != "totals"
  var count = p.tile_packs;
## if mode == "single_pass"
  if atomicLoad(&stalled) != 0u {
    if thread == 0u { defer(tile); }
    count = 0u;
  }
## endif

  // Small elements are unpacked afresh, or the compiler would keep them all in registers.
  let blind = {% if bits < 32 %}p.zero{% else %}0u{% endif %};
## for q in range(packs)
  var results{{ q }}: array<Bits, PACK>;
## endfor
## for v in range(columns)
  {
    var start = identity();
    if cut < RUN { start = total(lane_start(last_slab(first_step) + {{ v }}u)[0]); }
    var block: Block;
    block.end = running_from(befores[{{ v }}]);
## for block in range(blocks)
    block = scan_cut_block(block.end, start, cut - {{ block * 4 }}u{% for k in range(4) %}{% set i = (v * blocks + block) * 4 + k %},
        {% if block * 4 + k < run %}items_of(pack{{ at(pack_of, i) }}, blind)[{{ at(element_of, i) }}]{% else %}neutral(){% endif %}{% endfor %});
## for k in range(4)
## if block * 4 + k < run
## set i = (v * blocks + block) * 4 + k
    results{{ at(pack_of, i) }}[{{ at(element_of, i) }}] = encode(block.results[{{ k }}]);
## endif
## endfor
## endfor
  }
## endfor
  store_runs(tile, thread, count, array({% for q in range(packs) %}output_pack(results{{ q }}), {% endfor %}));
## endif
}

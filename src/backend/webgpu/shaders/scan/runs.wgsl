// The parallel scan of rows, or of a few columns. The tensor is one flat sequence of steps, in which
// a new lane starts every `p.length`, so no length wastes a thread or splits a word. A thread holds
// a run of consecutive steps of every column, as aligned 16-byte packs. The cache makes such loads
// cheap, but not such stores, so results leave through workgroup memory. The modes are those of
// scan/tiles.
## include "common/ends"
## include "common/seats"
## include "scan/run"
## include "scan/run_totals"
## if mode != "alone"
## include "scan/look_back"
## endif

const COLUMNS = {{ columns }}u;
const RUN = {{ run }}u;      // Steps; no more than a lane has.
const PACKS = {{ packs }}u;  // In a run.
const PACK = {{ pack }}u;    // Elements.

// Steps and packs are numbered in scan order. Where they are reversed, or the lane goes on in another
// piece, they start with `p.padding` steps of nothing.
fn pack_in_memory(number: u32) -> u32 {
## if reversed
  return p.tiles * p.tile_packs - 1u - number;
## else
  return number{% if hands_on %} - p.padding * COLUMNS / PACK{% endif %};
## endif
}

struct Pack {
  input: vec4u,
  coefficient: vec4u,
}

fn load_pack(number: u32) -> Pack {
  let at = p.input_base + min(pack_in_memory(number), p.pack_count - 1u) * PACK;
  return Pack(input_word(at), {% if rule == "affine" %}coefficient_word(at){% else %}vec4u(){% endif %});
}

fn steps_of(pack: Pack, blind: u32) -> array<Held, PACK> {
## if bits == 64
  return array(Held(pack.input.xy, Bits(), 0u, true), Held(pack.input.zw, Bits(), 0u, true));
## else
  return array(
## for e in range(pack)
    Held(pack.input[{{ e * bits }} / 32] ^ blind, pack.coefficient[{{ e * bits }} / 32] ^ blind, {{ e * bits % 32 }}u, true),
## endfor
  );
## endif
}

// One function a column, since only constant positions keep the packs in registers.
## for v in range(columns)
fn column{{ v }}(packs: array<Pack, PACKS>, blind: u32) -> Items {
## for q in range(packs)
  let steps{{ q }} = steps_of(packs[{{ q }}], blind);
## endfor
  return Items({% for s in range(4 * blocks) %}{% if s < run %}steps{{ at(pack_of, v * run + s) }}[{{ at(element_of, v * run + s) }}]{% else %}Held(){% endif %}, {% endfor %});
}
## endfor

## if partial
// This is part of one lane. The carry of the earlier parts is added last, so that it keeps its error
// term.
fn start_in_run(first_step: u32, cut: u32, column: u32) -> Acc { return identity(); }
## else
// What the lane starts from, where one starts in the run from `first_step`.
fn start_in_run(first_step: u32, cut: u32, column: u32) -> Acc {
  if cut >= RUN { return identity(); }
  let slab = min((first_step + RUN - 1u - p.padding) / p.length, p.outer - 1u);
  return total(lane_start({% if reversed %}(p.outer - 1u - slab){% else %}slab{% endif %} * COLUMNS + column)[0]);
}
## endif

const WINDOW = THREADS / {{ windows }}u;

// An odd pitch spreads the runs over the memory banks.
var<workgroup> stage: array<array<vec4u, PACKS | 1u>, WINDOW>;

// Stores the results of a tile's first `count` packs, from WINDOW threads at a time.
fn store_runs(tile: u32, thread: u32, count: u32, results: array<vec4u, PACKS>) {
  // A true loop, into which the compiler cannot sink the results' last steps.
  for (var window = p.zero; window < THREADS / WINDOW; window++) {
    if thread / WINDOW == window {
## for q in range(packs)
      stage[thread % WINDOW][{{ q }}] = results[{{ q }}];
## endfor
    }
    workgroupBarrier();
## for r in range(store_rounds)
    {
      let own = thread + {{ r }}u * THREADS;
      let number = window * WINDOW * PACKS + own;
      let at = pack_in_memory(tile * p.tile_packs + number);
      if (({{ r }}u + 1u) * THREADS <= WINDOW * PACKS || own < WINDOW * PACKS) & (number < count) & (at < p.pack_count) {
        output_set_word(p.output_base + at * PACK, stage[own / PACKS][own % PACKS]);
      }
    }
## endfor
    workgroupBarrier();
  }
}

fn kernel(tile: u32, thread: u32) {
## if mode == "deferred"
  if !was_deferred(tile, thread) { return; }
## else if mode == "single_pass"
  if thread == 0u { atomicStore(&stalled, 0u); }
## endif
  let packs = array({% for q in range(packs) %}load_pack(tile * p.tile_packs + thread * PACKS + {{ q }}u), {% endfor %});
  let first_step = tile * p.tile_steps + thread * RUN;
  let position = position_of(first_step);
  let cut = cut_after(position);
  // Never true. It makes the compiler start every load before the first branch.
  if (p.zero{% for q in range(packs) %} & packs[{{ q }}].input.x{% if rule == "affine" %} & packs[{{ q }}].coefficient.x{% endif %}{% endfor %}) != 0u { cells[thread] = identities(); }

## for v in range(columns)
  let summary{{ v }} = summarise_run(column{{ v }}(packs, 0u), start_in_run(first_step, cut, {{ v }}u), cut);
## endfor
## if prefetches and mode == "single_pass"
  // While this tile waits, a word of every 64 bytes brings a later one into the cache.
## for q in range(packs)
## if q % 4 == 0
  let ahead{{ q }} = load_pack(tile * p.tile_packs + p.ahead + min(thread * 4u + {{ q }}u * THREADS, p.tile_packs - 1u));
## endif
## endfor
## endif
  let befores = totals_before(tile, thread, array({% for v in range(columns) %}summary{{ v }}.total, {% endfor %}), position > thread * RUN);
## if mode != "totals"
  var count = p.tile_packs{% if prefetches and mode == "single_pass" %} + (p.zero{% for q in range(packs) %}{% if q % 4 == 0 %} & (ahead{{ q }}.input.x | ahead{{ q }}.coefficient.x){% endif %}{% endfor %}){% endif %};
## if mode == "single_pass"
  if atomicLoad(&stalled) != 0u {
    if thread == 0u { defer(tile); }
    count = 0u;
  }
## endif

## for q in range(packs)
  var results{{ q }}: array<Bits, PACK>;
## endfor
## for v in range(columns)
## if partial
  let carry{{ v }} = lane_start({{ v }}u)[0];
  let before{{ v }} = total(absorb(carry{{ v }}, befores[{{ v }}]));
  let start{{ v }} = total(carry{{ v }});
## if hands_on
  if count > 0u && first_step + RUN == p.tiles * p.tile_steps {
    let earlier = select(befores[{{ v }}], identity(), cut < RUN);
    commit({{ v }}u, Carries(absorb(carry{{ v }}, combine(earlier, summary{{ v }}.total))));
  }
## endif
## else
  let before{{ v }} = befores[{{ v }}];
  let start{{ v }} = start_in_run(first_step, cut, {{ v }}u);
## endif
  // Small elements are unpacked afresh, or the compiler would keep them all in registers.
  let outputs{{ v }} = scan_run(column{{ v }}(packs, {% if bits < 32 %}p.zero{% else %}0u{% endif %}), before{{ v }}, start{{ v }}, cut, summary{{ v }}.range);
## for s in range(run)
  results{{ at(pack_of, v * run + s) }}[{{ at(element_of, v * run + s) }}] = encode(outputs{{ v }}[{{ s }}]);
## endfor
## endfor
  store_runs(tile, thread, count, array({% for q in range(packs) %}output_pack(results{{ q }}), {% endfor %}));
## endif
}

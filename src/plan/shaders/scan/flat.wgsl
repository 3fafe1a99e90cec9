// The parallel scan of rows, or of so few columns that a 16-byte pack holds several steps. The
// tensor is one flat sequence of aligned packs, in which a new lane starts every `p.length` steps,
// so no length wastes a thread or splits a word. Threads hold packs as they were loaded, striped,
// and only each pack's total goes through workgroup memory. The modes are those of scan/tiles.
## include "common/ends"
## include "common/seats"
## if mode != "alone"
## include "scan/look_back"
## endif

const STEPS = {{ steps }}u;  // In a pack.
const PACKS = {{ packs }}u;  // Of a thread.
const RUN = STEPS * PACKS;   // No longer than a lane.

// Each pack's total, and later the total before it.
var<workgroup> stage: array<Accs, THREADS * PACKS + THREADS * PACKS / 32u>;

fn stage_slot(pack: u32) -> u32 {
  return pack{% if packs % 2 == 0 %} + pack / 32u{% endif %};
}

// Packs are numbered in scan order. Reversed, the first starts with `p.padding` steps of nothing.
fn pack_at(pack: u32) -> u32 {
  return {% if reversed %}(p.pack_count - 1u - pack){% else %}pack{% endif %} * STEPS * WIDTH;
}

// How many steps after one at `position` in its lane the next lane starts.
fn cut_after(position: u32) -> u32 {
  return select(p.length - position, 0u, position == 0u);
}

// The state of the lanes that start within this pack.
fn lane_start(pack: u32) -> Accs {
## if exclusive and rule == "sum" and float and origin == "nothing"
  // The identity is -0, but an empty sum is +0.
  return Accs();
## else
  let slab = min((pack * STEPS + STEPS - 1u - p.padding) / p.length, p.outer - 1u);
  return totals(begin({% if reversed %}(p.outer - 1u - slab){% else %}slab{% endif %} * WIDTH));
## endif
}

struct Pack {
  input: vec4u,
## if rule == "affine"
  coefficient: vec4u,
## endif
}

fn load_pack(pack: u32) -> Pack {
  let at = p.input_base + pack_at(min(pack, p.pack_count - 1u));
  return Pack(input_word(at){% if rule == "affine" %}, coefficient_word(at){% endif %});
}

// As [step, column], in scan order.
fn items_of(pack: Pack, blind: u32) -> array<Item, STEPS * WIDTH> {
  let b = input_unpack(pack.input ^ vec4u(blind));
## if rule == "affine"
  let a = coefficient_unpack(pack.coefficient ^ vec4u(blind));
## endif
  return array(
## for e in scan_order
    {% if rule == "affine" %}Item(decode(a[{{ e }}]), decode(b[{{ e }}])){% else %}decode(b[{{ e }}]){% endif %},
## endfor
  );
}

// Of the steps since the last start of a lane.
fn pack_total(pack: Pack, number: u32, cut: u32) -> Accs {
  var items = items_of(pack, 0u);
  var sum = identities();
  if cut < STEPS {
    sum = lane_start(number);
## for e in range(steps * width)
    items[{{ e }}] = select(items[{{ e }}], neutral(), {{ e }}u / WIDTH < cut);
## endfor
  }
## for v in range(width)
## for s in range(steps)
## if steps < 4
  sum[{{ v }}] = advance(sum[{{ v }}], items[{{ s * width + v }}]);
## else if s % 4 == 3
  sum[{{ v }}] = advance4(sum[{{ v }}]{% for i in [3, 2, 1, 0] %}, items[{{ (s - i) * width + v }}]{% endfor %});
## endif
## endfor
## endfor
  return sum;
}

fn scan_pack(pack: Pack, number: u32, cut: u32, before: Accs) {
  // Small elements are unpacked afresh, or the compiler would keep them all in registers.
  let items = items_of(pack, {% if bits < 32 %}p.zero{% else %}0u{% endif %});
  var restart = before;
  if cut < STEPS { restart = lane_start(number); }
  var sum = before;
  var results: array<Bits, STEPS * WIDTH>;
## for e in scan_order
  {
    const V = {{ loop.index }}u % WIDTH;
    let earlier = select(sum[V], restart[V], cut == {{ loop.index }}u / WIDTH);
    sum[V] = advance(earlier, items[{{ loop.index }}]);
    results[{{ e }}] = encode(finish({% if exclusive %}earlier{% else %}sum[V]{% endif %}));
  }
## endfor
  output_store(p.output_base + pack_at(number), results);
}

fn position_after(position: u32) -> u32 {
  return min(position + p.stripe_advance, position + p.stripe_advance - p.length);
}

fn kernel(tile: u32, thread: u32) {
## if mode == "deferred"
  if !was_deferred(tile, thread) { return; }
## else if mode == "single_pass"
  if thread == 0u { atomicStore(&stalled, 0u); }
## endif
  let first = tile * THREADS * PACKS + thread;
## for q in range(packs)
  let pack{{ q }} = load_pack(first + {{ q }}u * THREADS);
## endfor
  let first_position = (first * STEPS + p.length - p.padding) % p.length;
  let run_position = ((tile * THREADS + thread) * RUN + p.length - p.padding) % p.length;
  // Never true. It makes the compiler start every load before the first branch.
  if (p.zero{% for q in range(packs) %} & pack{{ q }}.input.x{% if rule == "affine" %} & pack{{ q }}.coefficient.x{% endif %}{% endfor %}) != 0u { cells[thread] = identities(); }

  var position = first_position;
## for q in range(packs)
  stage[stage_slot(thread) + stage_slot({{ q }}u * THREADS)] = pack_total(pack{{ q }}, first + {{ q }}u * THREADS, cut_after(position));
  position = position_after(position);
## endfor
  workgroupBarrier();

  // From here a thread stands for a run of consecutive packs, and shares with those of its lane.
  let run = stage_slot(thread * PACKS);
  let cut = cut_after(run_position);
  var own = stage[run];
## for q in range(packs)
## if q > 0
  if cut / STEPS == {{ q }}u { own = identities(); }
  own = join(own, stage[run + {{ q }}u]);
## endif
## endfor
  let lane_runs = select((run_position + RUN - 1u) / RUN, 0u, cut < RUN);
  scan_segments(Seat(thread, 0u, min(thread, lane_runs), 0u), p.lane_runs, own);
  // One column, though not visibly so: NVIDIA's compiler handles a constant one badly.
  let seat = seat_of(thread);

## if mode == "totals"
  if thread == 0u { publish(node_at(0u, 0u, tile, seat), column_total(seat, THREADS), READY); }
## else
  var before = cell_above(seat, 1u);
  var end = p.pack_count;
## if mode != "alone"
  let earlier_tiles = look_back(0u, tile, seat, column_total(seat, THREADS));
  if run_position > thread * RUN { before = join(earlier_tiles, before); }
## endif
## if mode == "single_pass"
  if atomicLoad(&stalled) != 0u {
    if thread == 0u { defer(tile); }
    end = 0u;
  }
## endif
## for q in range(packs)
  {
    let sum = stage[run + {{ q }}u];
    stage[run + {{ q }}u] = before;
    if cut / STEPS == {{ q }}u { before = identities(); }
    before = join(before, sum);
  }
## endfor
  workgroupBarrier();

  // Positions are worked out afresh, since registers decide how many tiles can wait at once.
  position = first_position ^ p.zero;
  let own_pack = thread ^ p.zero;
## for q in range(packs)
  {
    let number = tile * THREADS * PACKS + own_pack + {{ q }}u * THREADS;
    if number < end {
      scan_pack(pack{{ q }}, number, cut_after(position), stage[stage_slot(own_pack) + stage_slot({{ q }}u * THREADS)]);
    }
    position = position_after(position);
  }
## endfor
## endif
}

// The middle of scan/runs: from each run's totals to the totals before it. For this the threads
// change places: each takes one column of RAKE consecutive runs, a segment.

const RAKE = {{ rake }}u;

fn position_of(step: u32) -> u32 { return (step + p.phase) % p.length; }

// How many steps after one at `position` in its lane the next lane starts.
fn cut_after(position: u32) -> u32 {
  return select(p.length - position, 0u, position == 0u);
}

## if columns > 1
fn total_slot(run: u32, column: u32) -> u32 {
  return run * ((COLUMNS * {{ acc_words }}u) | 1u) + column * {{ acc_words }}u;
}

fn staged_total(run: u32, column: u32) -> Acc {
  return Acc({% for w in range(acc_words) %}stage[total_slot(run, column) + {{ w }}u], {% endfor %});
}

fn stage_total(run: u32, column: u32, value: Acc) {
## for w in range(acc_words)
  stage[total_slot(run, column) + {{ w }}u] = value{% if acc_words > 1 %}[{{ w }}]{% endif %};
## endfor
}
## endif

// `sums` are of the steps since the last start of a lane, and so is the result.
fn totals_before(tile: u32, thread: u32, sums: array<Acc, COLUMNS>) -> array<Acc, COLUMNS> {
  // Even one column is not visibly so: NVIDIA's compiler handles a constant one badly.
  let seat = seat_of(thread);
  let first_run = {% if columns > 1 %}seat.segment * RAKE{% else %}thread{% endif %};
  let position = position_of(tile * p.tile_steps + first_run * RUN);
## if columns > 1
## for v in range(columns)
  stage_total(thread, {{ v }}u, sums[{{ v }}]);
## endfor
  workgroupBarrier();
  var cuts = 0u;  // A bit for each run in which a lane starts.
  var cut = cut_after(position);
  var own = identity();
## for r in range(rake)
  if first_run + {{ r }}u < THREADS {
    let sum = staged_total(first_run + {{ r }}u, seat.column);
    own = select(combine(own, sum), sum, cut < RUN);
    cuts |= u32(cut < RUN) << {{ r }}u;
    cut += select(0u, p.length, cut < RUN) - RUN;
  }
## endfor
## else
  let cuts = u32(cut_after(position) < RUN);
  let own = sums[0];
## endif
  let lane_segments = select((position + RAKE * RUN - 1u) / (RAKE * RUN), 0u, cuts != 0u);
  scan_segments(Seat(thread, 0u, min(seat.segment, lane_segments), 0u), p.lane_segments, Accs(own));

## if mode == "totals"
  if speaks_for_column(seat) { publish(node_at(0u, 0u, tile, seat), column_total(seat, p.segments), READY); }
  return sums;
## else
  var before = cell_above(seat, 1u)[0];
## if mode != "alone"
  let earlier_tiles = look_back(0u, tile, seat, column_total(seat, p.segments))[0];
  if position > first_run * RUN { before = combine(earlier_tiles, before); }
## endif
## if columns > 1
## for r in range(rake)
  if (first_run + {{ r }}u < THREADS) & (seat.slab == 0u) {
    let sum = staged_total(first_run + {{ r }}u, seat.column);
    stage_total(first_run + {{ r }}u, seat.column, before);
    before = select(combine(before, sum), sum, (cuts >> {{ r }}u) % 2u == 1u);
  }
## endfor
  workgroupBarrier();
  return array({% for v in range(columns) %}staged_total(thread, {{ v }}u), {% endfor %});
## else
  return array(before);
## endif
## endif
}

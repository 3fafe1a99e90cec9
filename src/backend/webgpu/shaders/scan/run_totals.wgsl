// The middle of scan/runs: from each run's totals to the totals before it. For this the first few
// threads change places: each takes one column of RAKE consecutive runs, a segment.

const RAKE = {{ rake }}u;
const SEGMENTS = (THREADS + RAKE - 1u) / RAKE;

fn position_of(step: u32) -> u32 { return (step + p.phase) % p.length; }

// How many steps after one at `position` in its lane the next lane starts.
fn cut_after(position: u32) -> u32 {
  return select(p.length - position, 0u, position == 0u);
}

var<workgroup> run_totals: array<array<array<Acc, COLUMNS>, RAKE>, SEGMENTS>;
var<workgroup> earlier_tiles: array<Acc, COLUMNS>;

// `sums` are of the steps since the last start of a lane, and so is the result. A thread
// `follows` earlier tiles if its first lane started in one.
fn totals_before(tile: u32, thread: u32, sums: array<Acc, COLUMNS>, follows: bool) -> array<Acc, COLUMNS> {
  run_totals[thread / RAKE][thread % RAKE] = sums;
  workgroupBarrier();

  // Even one column is not visibly so: NVIDIA's compiler handles a constant one badly.
  let seat = Seat(thread, thread % COLUMNS + (thread & p.zero), thread / COLUMNS, u32(thread / COLUMNS >= p.segments));
  let rakes = seat.segment < SEGMENTS;
  var cuts = 0u;  // A bit for each run in which a lane starts.
  var own = identity();
  var lane_segments = 0u;
  if rakes {
    let position = position_of(tile * p.tile_steps + seat.segment * RAKE * RUN);
    var cut = cut_after(position);
## for r in range(rake)
    if THREADS % RAKE == 0u || {{ r }}u < THREADS % RAKE || seat.segment + 1u < SEGMENTS {
      let sum = run_totals[seat.segment][{{ r }}][seat.column];
      own = {% if r == 0 %}sum{% else %}select(combine(own, sum), sum, cut < RUN){% endif %};
      cuts |= u32(cut < RUN) << {{ r }}u;
      cut += select(0u, p.length, cut < RUN) - RUN;
    }
## endfor
    lane_segments = select(min((position + RAKE * RUN - 1u) / (RAKE * RUN), seat.segment), 0u, cuts != 0u);
  }
  scan_segments(Seat(thread, 0u, lane_segments, 0u), p.lane_segments, Accs(own));

## if mode == "totals" or mode == "single_pass"
  let tile_total = publish_total(0u, tile, seat, column_total(seat, SEGMENTS));
## endif

## if mode == "totals"
  return sums;
## else
  if rakes {
    var before = cell_above(seat, 1u)[0];
## for r in range(rake)
    {
      let sum = run_totals[seat.segment][{{ r }}][seat.column];
      run_totals[seat.segment][{{ r }}][seat.column] = before;
      before = select(combine(before, sum), sum, (cuts >> {{ r }}u) % 2u == 1u);
    }
## endfor
  }
## if mode == "alone"
  workgroupBarrier();
  return run_totals[thread / RAKE][thread % RAKE];
## else
  let earlier = look_back(0u, tile, seat, {% if mode == "single_pass" %}tile_total{% else %}identities(){% endif %});
  var befores = run_totals[thread / RAKE][thread % RAKE];
## if columns > 1
  if thread < COLUMNS { earlier_tiles[thread] = earlier[0]; }
  workgroupBarrier();
## endif
  if follows {
## for v in range(columns)
    befores[{{ v }}] = combine({% if columns > 1 %}earlier_tiles[{{ v }}]{% else %}earlier[0]{% endif %}, befores[{{ v }}]);
## endfor
  }
  return befores;
## endif
## endif
}

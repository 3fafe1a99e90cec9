// Sklansky's scan, which is the one order of float sums. A thread scans its own items, and then
// adds to each of them every total to its left, the nearest first. The initial state comes last.
## include "common/thread_sums"

struct ThreadScan {
  local: ThreadSums,
  totals: Accs,
}

fn begin_scan(items: Items) -> ThreadScan {
  let local = thread_sums(items);
  return ThreadScan(local, Accs(
## for v in range(width)
    local.sums[SIZE - WIDTH + {{ v }}u],
## endfor
  ));
}

// A loop over the steps, which shift out at the front as their sums shift in at the back. So this
// rare path costs little to compile, and still has no array that must live in memory.
fn add_checked(left: Accs, before: Sums) -> Sums {
  const TAKEN = {{ rare_steps }}u * WIDTH;
  var sums = before;
  for (var done = p.zero; done < SIZE; done += TAKEN) {
    sums = Sums(
## for i in range((items - rare_steps) * width)
      sums[TAKEN + {{ i }}u],
## endfor
## for i in range(rare_steps * width)
      add(left[{{ i % width }}], sums[{{ i }}]),
## endfor
    );
  }
  return sums;
}

fn add_unchecked(left: Accs, before: Sums) -> Sums {
  return Sums(
## for i in range(items * width)
    device_add(left[{{ i % width }}], before[{{ i }}]),
## endfor
  );
}

fn add_left(left: Accs, before: ThreadSums) -> ThreadSums {
## if not rounds_to_even
  return ThreadSums(add_checked(left, before.sums), true);
## else
## if has_subnormals
  // The device's sums are right beside a large total, and beside 0 unless a sum may be subnormal.
  var is_tiny = false;
## for v in range(width)
  is_tiny |= is_below(left[{{ v }}], -100) & (before.has_tiny | (left[{{ v }}] * 2u != 0u));
## endfor
  if is_tiny { return ThreadSums(add_checked(left, before.sums), true); }
## endif
  return ThreadSums(add_unchecked(left, before.sums), before.has_tiny);
## endif
}

fn end_scan(scan: ThreadScan, own: ThreadTile, at: Position) -> Results {
  var sums = scan.local;
## if exclusive
  // The same sums one step later. The identity is -0, but an empty sum is +0.
  let empty = select(SIGN, 0u, own.step == 0u && p.is_first_piece != 0u) ^ p.zero;
  sums.sums = Sums(
    {% for v in range(width) %}empty, {% endfor %}
    {% for i in range((items - 1) * width) %}scan.local.sums[{{ i }}], {% endfor %}
  );
## endif

  var rest = at;
## set has_room = threads * items * width <= 12288 or not has_subnormals
## if rounds_to_even and tree_levels > 0 and has_room
  // Usually nothing is tiny. A larger tile has no registers to spare for this second path.
  if !{{ has_subnormals }} || (!sums.has_tiny && atomicLoad(&cells_need_checks) == 0u) {
## if width > 2
    for (; rest.row != 0u; rest.row &= rest.row - 1u) {
      sums.sums = add_unchecked(left_in_tile(at, firstTrailingBit(rest.row)), sums.sums);
    }
## else
## for bit in range(2 * tree_levels)
    if (1u << {{ bit }}u) < p.thread_rows {
      sums.sums = add_unchecked(left_in_tile(at, {{ bit }}u), sums.sums);
    }
## endfor
    rest.row = 0u;
## endif
## if not exists("segments")
    for (; rest.tile != 0u; rest.tile &= rest.tile - 1u) {
      sums.sums = add_unchecked(left_of_tile(at, firstTrailingBit(rest.tile)), sums.sums);
    }
## endif
  }
## endif

  // One loop takes all the totals that need a check, so that its body is compiled once.
  var entry = 0u;
  loop {
    var left: Accs;
    if (rest.row | rest.tile) != 0u {
      left = take_nearest(at, &rest);
## if has_stack
    } else if entry < p.stack_depth {
      left = stack_entries(entry, own.sequence);
      entry++;
## endif
## if has_state
    } else if entry != NONE {
      left = initial_states(own.sequence);
      entry = NONE;
## endif
    } else {
      break;
    }
    sums = add_left(left, sums);
  }
  return Results({% for i in range(items * width) %}encode(sums.sums[{{ i }}]), {% endfor %});
}

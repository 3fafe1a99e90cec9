// Sklansky's scan of the float sums in one thread's registers, with IEEE's subnormals on a device
// that flushes them. A reduction uses only the last step, and so adds only the pairwise tree.
//
// A scan's thread that has a tiny term (see rules/float_sum) scales its terms up and its sums down.
// If it also has a term too large to scale, or it reduces, it checks each addition.

alias Sums = array<u32, SIZE>;

struct ThreadSums {
  sums: Sums,
  has_tiny: bool,
}

fn device_sums(terms: Sums) -> Sums {
  var sums = terms;
## for step in tree_steps(items, width, scans)
  sums[{{ step.right }}] = device_add(sums[{{ step.left }}], sums[{{ step.right }}]);
## endfor
  return sums;
}

struct Checked {
  sums: Sums,
  totals: Accs,
}

// The same tree by the rule's own `combine`, one sequence after another. This rare path is a loop,
// so it costs little to compile. Items shift out at the front as their sums shift in at the back:
// an array with a varying index would live in memory, which makes the usual path twice as slow too.
fn checked_sums(items: Items) -> Checked {
  var queue = Sums(
## for v in range(width)
    {% for k in range(items) %}items[{{ k * width + v }}], {% endfor %}
## endfor
  );
  var totals: Accs;
  var lefts: array<Acc, {{ item_bits }}>;
  for (var done = p.zero; done < SIZE; done++) {
    let step = done % ITEMS;
    var front = lift(queue[0]);
## for bit in range(item_bits)
    if (step >> {{ bit }}u) % 2u == 1u { front = combine(lefts[{{ bit }}], front); }
    if countTrailingZeros(~step) == {{ bit }}u { lefts[{{ bit }}] = front; }
## endfor
    queue = Sums({% for i in range(items * width - 1) %}queue[{{ i + 1 }}], {% endfor %}
                 {% if scans %}front{% else %}0u{% endif %});
    if step == ITEMS - 1u {
      totals = Accs({% for v in range(width - 1) %}totals[{{ v + 1 }}], {% endfor %}front);
    }
  }
  return Checked(Sums(
## for k in range(items)
    {% for v in range(width) %}queue[{{ v * items + k }}], {% endfor %}
## endfor
  ), totals);
}

fn device_terms(items: Items) -> Sums {
  return Sums(
## for i in range(items * width)
## if term == "square"
    as_bits(opaque(as_float(items[{{ i }}]) * as_float(items[{{ i }}]))),
## else
    term_of(items[{{ i }}]),
## endif
## endfor
  );
}

fn least_of(items: Items) -> u32 {
  var least = NONE;
## for i in range(items * width)
  least = min(least, smallness(items[{{ i }}]));
## endfor
  return least;
}

## if scans
## for direction in ["up", "down"]
fn scale_all_{{ direction }}(before: Sums) -> Sums {
  var sums = before;
  for (var done = p.zero; done < 4u; done++) {
    sums = Sums(
## for i in range(items * width)
## if 4 * i < 3 * items * width
      sums[SIZE / 4u + {{ i }}u],
## else
      scale_{{ direction }}(sums[{{ i }}u - SIZE / 4u * 3u]),
## endif
## endfor
    );
  }
  return sums;
}

## endfor
fn thread_sums(items: Items) -> ThreadSums {
## if not rounds_to_even
  return ThreadSums(checked_sums(items).sums, true);
## else if not has_subnormals
  return ThreadSums(device_sums(items), false);
## else if not contiguous or width > 4
  // Tiny terms are common along softmax's rows, but rare down columns. Here scaling would cost a
  // tenth of a strip's speed, in registers, or a fifth of a wide row's time to compile.
  if needs_checks(least_of(items)) { return ThreadSums(checked_sums(items).sums, true); }
  return ThreadSums(device_sums(items), false);
## else
  let has_tiny = needs_checks(least_of(items));
  var sums = items;
  if has_tiny {
    var greatest = 0u;
## for i in range(items * width)
    greatest = max(greatest, sums[{{ i }}] & ~SIGN);
## endfor
    if !is_below(greatest, 96) { return ThreadSums(checked_sums(sums).sums, true); }
    sums = scale_all_up(sums);
  }
  sums = device_sums(sums);
  if has_tiny { sums = scale_all_down(sums); }
  return ThreadSums(sums, has_tiny);
## endif
}
## else
fn thread_totals(items: Items) -> Accs {
  const LAST = SIZE - WIDTH;
## if rounds_to_even
  let sums = device_sums(device_terms(items));
  var is_right = true;
## if keeps_scaled_sum
  // With no term below 2^-39 and no overflow, the scaled sum is the sum scaled.
  is_right = least_of(items) >= smallness(power_of_two(-39));
## for v in range(width)
  is_right &= is_finite(sums[LAST + {{ v }}u]);
## endfor
## else if has_subnormals and term == "square"
  is_right = least_of(items) >= smallness(power_of_two(-51));
## else
  is_right = !needs_checks(least_of(items));
## endif
  if is_right {
    return Accs({% for v in range(width) %}from_sum(sums[LAST + {{ v }}u]), {% endfor %});
  }
## endif
  return checked_sums(items).totals;
}
## endif

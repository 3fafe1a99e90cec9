// Float products in one thread's registers. Splitting the exponent from every factor costs more
// than reading it. Scaling by a power of two is exact, so a thread whose factors are moderate gets
// the same bits from them as they are.

// Whether every product of some of a sequence's items is 0, NaN, or from 2^-64 to 2^64.
fn are_moderate(items: Items) -> bool {
  var moderate = {{ keeps_specials }};
## for v in range(width)
  {
    var least = 1.0;
    var greatest = 1.0;
## for k in range(items)
    let item{{ k }} = items[{{ k * width + v }}];
    least *= select(min(abs(as_float(item{{ k }})), 1.0), 1.0, (item{{ k }} & ~SIGN) == 0u);
    greatest *= max(abs(as_float(item{{ k }})), 1.0);
## endfor
    moderate &= (least >= 0x1p-64f) & (greatest <= 0x1p64f);
  }
## endfor
  return moderate;
}

// Factors that a thread can multiply as they are, and each sequence's exponent that they lack.
struct Factors {
  values: Blocks,
  exponents: array<i32, WIDTH>,
}

// The items if they are moderate, and otherwise their mantissas. That rare path is a loop that
// shifts them through registers, for the reasons that common/thread_sums gives.
fn factors_of(items: Items, is_moderate: bool) -> Factors {
  var values = items;
  var exponents = array<i32, WIDTH>();
  for (var done = select(p.zero, ITEMS, is_moderate); done < ITEMS; done += {{ rare_steps }}u) {
## for i in range(rare_steps * width)
    let parts{{ i }} = split(values[{{ i }}]);
    exponents[{{ i % width }}] += parts{{ i }}.exponent;
## endfor
    values = Items(
## for i in range((items - rare_steps) * width)
      values[{{ rare_steps * width + i }}],
## endfor
      {% for i in range(rare_steps * width) %}parts{{ i }}.mantissa, {% endfor %}
    );
  }
  return Factors(Blocks(
## for i in range(items * width)
    acc_of(Split(values[{{ i }}], 0)),
## endfor
  ), exponents);
}

fn thread_totals(items: Items) -> Accs {
  let factors = factors_of(items, are_moderate(items));
  let blocks = up_sweep(factors.values);
  return Accs(
## for v in range(width)
    normalize_total(blocks[SIZE - WIDTH + {{ v }}u] +
                    acc_of(Split(0u, factors.exponents[{{ v }}]))),
## endfor
  );
}

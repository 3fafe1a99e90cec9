// ITEMS steps of WIDTH sequences that a single thread folds from left to right.

alias Prefixes = array<Acc, SIZE>;

// The accumulator after each item.
fn advance_all(before: Accs, items: Items) -> Prefixes {
  var accs = before;
  var prefixes: Prefixes;
## if sums_floats
  var least = NONE;
## for v in range(width)
  least = min(least, smallness(sum_in(before[{{ v }}])));
## endfor
## for i in range(items * width)
  prefixes[{{ i }}] = lift(items[{{ i }}]);
  least = min(least, smallness(sum_in(prefixes[{{ i }}])));
## endfor
  if needs_checks(least) {
    // A loop that shifts its terms through registers; common/thread_sums says why.
    for (var done = p.zero; done < ITEMS; done += 2u) {
      let middle = join(accs, Accs({% for v in range(width) %}prefixes[{{ v }}], {% endfor %}));
      accs = join(middle, Accs({% for v in range(width) %}prefixes[{{ width + v }}], {% endfor %}));
      prefixes = Prefixes(
        {% for i in range((items - 2) * width) %}prefixes[{{ 2 * width + i }}], {% endfor %}
        {% for v in range(width) %}middle[{{ v }}], {% endfor %}
        {% for v in range(width) %}accs[{{ v }}], {% endfor %}
      );
    }
    return prefixes;
  }
## endif
## for i in range(items * width)
## if sums_floats
  accs[{{ i % width }}] = combine_unchecked(accs[{{ i % width }}], prefixes[{{ i }}]);
## else
  accs[{{ i % width }}] = advance(accs[{{ i % width }}], items[{{ i }}]);
## endif
  prefixes[{{ i }}] = accs[{{ i % width }}];
## endfor
  return prefixes;
}

fn last_of(prefixes: Prefixes) -> Accs {
  return Accs({% for v in range(width) %}prefixes[SIZE - WIDTH + {{ v }}u], {% endfor %});
}

// Folds parts of runs of sorted pairs. A block of level L is 32^L pairs, aligned to that size.
// Where all of them have one key, scatter/runs_blocks leaves their total in `partials`, as
// [block, column] from the level's start. Vectors count from `p.first_column`.
## include "sort/radix_sort_stored"

const BATCH = 4u;

fn items_at(pair: u32, vector: u32) -> array<Item, WIDTH> {
## if inline_values
  return array(decode(pair_at(pair).y));
## else
  let stored = updates_load(pair_at(pair).y + p.first_column + vector * WIDTH);
  return array({% for v in range(width) %}decode(stored[{{ v }}]), {% endfor %});
## endif
}

// Folds the first `count` of four items.
fn fold_items(carry: Carry, count: u32, a: Item, b: Item, c: Item, d: Item) -> Carry {
## if counts_items
  var acc = advance(carry, a);
## for name in ["b", "c", "d"]
  acc = combine(acc, select(identity(), lift({{ name }}), count > {{ loop.index1 }}u));
## endfor
  return acc;
## else
  return close(carry, advance4(open(carry), a, select(neutral(), b, count > 1u),
                               select(neutral(), c, count > 2u), select(neutral(), d, count > 3u)));
## endif
}

// Folds 1 to BATCH pairs from `first`.
fn fold_pairs(before: Carries, first: u32, count: u32, vector: u32) -> Carries {
## for k in range(4)
  let items{{ k }} = items_at(first + min({{ k }}u, count - 1u), vector);
## endfor
  return Carries(
## for v in range(width)
    fold_items(before[{{ v }}], count,
               items0[{{ v }}], items1[{{ v }}], items2[{{ v }}], items3[{{ v }}]),
## endfor
  );
}

## if has_blocks
fn partial_at(level: u32, block: u32, vector: u32) -> u32 {
  return (p.level_starts[level].x + block) * p.row + p.first_column + vector * WIDTH;
}

fn partials_of(level: u32, block: u32, vector: u32) -> Accs {
  let at = partial_at(level, block, vector);
## if width == 8
  let halves = array(partials_load(at), partials_load(at + 4u));
  return Accs({% for v in range(8) %}halves[{{ v }} / 4][{{ v % 4 }}], {% endfor %});
## else
  return partials_load(at);
## endif
}

// Folds 1 to BATCH blocks of a level from `first`.
fn fold_blocks(before: Carries, level: u32, first: u32, count: u32, vector: u32) -> Carries {
## for k in range(4)
  let block{{ k }} = partials_of(level, first + min({{ k }}u, count - 1u), vector);
## endfor
  var sum = block0;
## for k in [1, 2, 3]
  if {{ k }}u < count { sum = join(sum, block{{ k }}); }
## endfor
  return absorb_all(before, sum);
}
## endif

// Folds the pairs from `first` to `end`, which is past it, and which all have one key.
fn fold_run(before: Carries, first: u32, end: u32, vector: u32) -> Carries {
## if combine == "replace"
  return items_at(end - 1u, vector);
## else
  var carries = before;
  var at = first;
  while at < end {
    let left = end - at;
## if has_blocks
    // Take the largest blocks that start here and fit, and stop where larger ones might start.
    let level = min(min(countTrailingZeros(at), firstLeadingBit(left)) / 5u, p.levels);
    let block = at >> (5u * level);
    let until_larger = select(BATCH, 32u - block % 32u, left >= 32u);
    let count = min(min(left >> (5u * level), BATCH), until_larger);
    at += count << (5u * level);
    if level > 0u {
      carries = fold_blocks(carries, level, block, count, vector);
    } else {
      carries = fold_pairs(carries, block, count, vector);
    }
## else
    carries = fold_pairs(carries, at, min(left, BATCH), vector);
    at += BATCH;
## endif
  }
  return carries;
## endif
}

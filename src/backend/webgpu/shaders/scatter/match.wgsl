// Scatter by all-pairs search, with no atomics. A thread holds one update, and searches its own
// sequence of `p.length` indices for others with the same destination. The first of them folds them
// all in order (for replacement, the last is stored), and the other threads leave. It reads
// indices, updates and the data that they touch, and writes those destinations alone. With unique
// indices there is no search.
## include "common/carries"
## include "scatter/tile"

const REPLACES = {{ combine == "replace" }};

fn kernel(group: u32, thread: u32) {
  let position = group * THREADS + thread;
  if position >= p.count || is_cancelled() { return; }
  let at = offsets_of(position);
  let index = checked_index_at(at.index);
  let item = decode(updates_get(at.update));
  report_indices(group, thread);
  let destination = destination_of(at, index);
  if destination == NONE { return; }
## if combine == "replace"
  var carry = carry_of(lift(item));
## else
  var carry = begin(destination)[0];
  carry = close(carry, advance(open(carry), item));
## endif

## if searches
  // An index can be written from the start or from the end. Comparing low words with both
  // spellings rules out nearly every other index.
  let respelt = select(index.x - p.extent_low, index.x + p.extent_low, index.y >= SIGN);
  let own = position / p.inner % p.length;
  let top = at.index - own * p.index_stride;
  for (var row = select(0u, own + 1u, REPLACES); row < p.length; row += 8u) {
    var hits = 0u;
## for k in range(8)
    let low{{ k }} = index_at(top + min(row + {{ k }}u, p.length - 1u) * p.index_stride).x;
    hits |= u32((low{{ k }} == index.x) | (low{{ k }} == respelt)) << {{ k }}u;
## endfor
    for (; hits != 0u; hits &= hits - 1u) {
      let other = row + firstTrailingBit(hits);
      if other == own || other >= p.length ||
         destination_of(at, index_at(top + other * p.index_stride)) != destination { continue; }
## if combine == "replace"
      return;
## else
      if other < own { return; }
      let later = decode(updates_get(at.update + (other - own) * p.update_stride));
      carry = close(carry, advance(open(carry), later));
## endif
    }
  }
## endif
  commit(destination, Carries(carry));
}

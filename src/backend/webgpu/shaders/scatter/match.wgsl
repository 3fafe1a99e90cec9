// A thread for each update, which searches its own sequence of `p.length` indices for the same
// destination. One thread of each match folds them all, in order. With unique indices there is
// nothing to search for.
## include "common/carries"
## include "scatter/tile"

fn kernel(group: u32, thread: u32) {
  let position = group * THREADS + thread;
  if position >= p.count || is_cancelled() { return; }
  let site = site_of(position);
  let index = index_at(site.index);
  let item = decode(updates_get(site.update));
  let destination = destination_of(site, index);
  if destination == NONE { return; }
## if combine == "replace"
  var carry = carry_of(lift(item));
## else
  var carry = begin(destination)[0];
  carry = close(carry, advance(open(carry), item));
## endif

## if searches
  // The low words of the two ways to write this index rule out nearly every other.
  let twin = select(index.x - p.extent_low, index.x + p.extent_low, index.y >= SIGN);
  let own = position / p.inner % p.length;
  let top = site.index - own * p.index_stride;
  for (var row = {% if combine == "replace" %}own + 1u{% else %}0u{% endif %}; row < p.length; row += 8u) {
    var hits = 0u;
## for k in range(8)
    let low{{ k }} = index_at(top + min(row + {{ k }}u, p.length - 1u) * p.index_stride).x;
    hits |= u32((low{{ k }} == index.x) | (low{{ k }} == twin)) << {{ k }}u;
## endfor
    for (; hits != 0u; hits &= hits - 1u) {
      let other = row + firstTrailingBit(hits);
      if other == own || other >= p.length ||
         destination_of(site, index_at(top + other * p.index_stride)) != destination { continue; }
## if combine == "replace"
      return;
## else
      if other < own { return; }
      let later = decode(updates_get(site.update + (other - own) * p.update_stride));
      carry = close(carry, advance(open(carry), later));
## endif
    }
  }
## endif
  commit(destination, Carries(carry));
}

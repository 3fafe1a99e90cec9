// Combines the totals that scatter/slabs has left for each of `p.chunks` chunks, in a fixed tree.
// `p.ways` threads share a destination, and each holds up to eight of its totals. It reads
// `partials`, as [chunk, destination], and the data, and writes every destination once.
## include "common/cancel"
## include "scatter/tile_data"

## if combine == "replace"
// A total is the rank of the last update, or 0.
alias Partial = u32;
fn no_partial() -> Partial { return 0u; }
fn merge(a: Partial, b: Partial) -> Partial { return max(a, b); }
fn applied(carry: Carry, rank: Partial) -> Carry { return lift(decode(updates_get(rank - 1u))); }
## else
alias Partial = Acc;
fn no_partial() -> Partial { return identity(); }
fn merge(a: Partial, b: Partial) -> Partial { return combine(a, b); }
fn applied(carry: Carry, sum: Partial) -> Carry { return absorb(carry, sum); }
## endif

var<workgroup> shares: array<Partial, THREADS>;

fn kernel(group: u32, thread: u32) {
  if is_cancelled() { return; }
  let destinations = THREADS / p.ways;
  let wanted = group * destinations + thread % destinations;
  let at = min(wanted, p.window - 1u);
  let data = load_data(at);
  var carries = begin(at);
## for k in range(8)
  let chunk{{ k }} = thread / destinations + {{ k }}u * p.ways;
  let partial{{ k }} = partials_get(min(chunk{{ k }}, p.chunks - 1u) * p.window + at);
## endfor
  var sum = select(no_partial(), partial0, chunk0 < p.chunks);
## for k in [1, 2, 3, 4, 5, 6, 7]
  sum = merge(sum, select(no_partial(), partial{{ k }}, chunk{{ k }} < p.chunks));
## endfor
  for (var distance = THREADS / 2u; distance >= destinations; distance /= 2u) {
    shares[thread] = sum;
    workgroupBarrier();
    if thread < distance { sum = merge(sum, shares[thread + distance]); }
    workgroupBarrier();
  }
  if thread >= destinations || wanted >= p.window { return; }
  if any(sum != no_partial()) { carries[0] = applied(carries[0], sum); }
  write_back(at, data, carries);
}

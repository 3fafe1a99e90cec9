// Coalesced copy or fill of `p.count` words. A thread holds a few, THREADS apart. It reads `source`
// and writes `destination`. A fill has no source, and writes `p.low` and `p.high` in turn.

fn kernel(group: u32, thread: u32) {
  let first = group * THREADS * {{ rounds }}u + thread;
  if first >= p.count { return; }
## for r in range(rounds)
## if fills and word == "u32"
  let word{{ r }} = select(p.low, p.high, thread % 2u == 1u);
## else if fills
  let word{{ r }} = vec4u(p.low, p.high, p.low, p.high);
## else
  let word{{ r }} = source[p.first + min(first + {{ r }}u * THREADS, p.count - 1u)];
## endif
## endfor
## for r in range(rounds)
  let at{{ r }} = first + {{ r }}u * THREADS;
  if at{{ r }} < p.count { destination[p.first + at{{ r }}] = word{{ r }}; }
## endfor
}

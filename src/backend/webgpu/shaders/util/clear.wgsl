// Zeroes the first `p.counts[i].x` words of each of a few buffers.

fn kernel(group: u32, thread: u32) {
## for r in range(rounds)
## for i in range(buffers)
  {
    let at = (group * {{ rounds }}u + {{ r }}u) * THREADS + thread;
    if at < p.counts[{{ i }}].x { cleared{{ i }}[at] = vec4u(); }
  }
## endfor
## endfor
}

// Fill with zeros, for a few buffers in one dispatch. It reads nothing. A thread writes a few of
// the first `p.counts[i].x` vectors of each buffer.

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

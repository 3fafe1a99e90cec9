// Checks that offsets run from 0 to `p.length`, and never fall. Each workgroup strides over them,
// and leaves the position of its first bad one in `firsts`. With `finishes`, one workgroup then
// reads those, and writes `status` as a scatter's index check does.
## include "common/int64"

var<workgroup> first_bad: atomic<u32>;

fn offset_at(at: u32) -> vec2u {
  return {% if wide_offsets %}offsets_get(at){% else %}extend64(offsets_get(at)){% endif %};
}

// A bad offset may make the next one look good, but it comes first.
fn is_bad(at: u32) -> bool {
  let value = offset_at(at);
  let before = select(offset_at(max(at, 1u) - 1u).x, 0u, at == 0u);
  return (value.y != 0u) | (value.x < select(before, p.length, at == p.segments)) |
         (value.x > select(p.length, 0u, at == 0u));
}

fn kernel(group: u32, thread: u32) {
  if thread == 0u { atomicStore(&first_bad, NONE); }
  workgroupBarrier();
  var own = NONE;
## if reads_firsts
## for k in range(loads)
  own = min(own, firsts[min(thread + {{ k }}u * THREADS, p.firsts - 1u)]);
## endfor
## else
  const BATCH = {{ loads }}u * THREADS;
  for (var first = group * BATCH + thread; first <= p.segments; first += p.groups * BATCH) {
## for k in range(loads)
    let at{{ k }} = min(first + {{ k }}u * THREADS, p.segments);
    own = min(own, select(NONE, at{{ k }}, is_bad(at{{ k }})));
## endfor
  }
## endif
  if own != NONE { atomicMin(&first_bad, own); }
  workgroupBarrier();
  if thread != 0u { return; }
  let position = atomicLoad(&first_bad);
## if finishes
  status[0] = vec4u(u32(position != NONE), 0u, position, 0u);
  status[1] = vec4u(offset_at(min(position, p.segments)), 0u, 0u);
## else
  firsts[group] = position;
## endif
}

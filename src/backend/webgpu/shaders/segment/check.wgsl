// Checks that the offsets in `indices` run from 0 to `p.length`, and never fall. A thread reads a
// few of them. The first bad one goes to `status`, as a scatter's bad index does.
## include "common/int64"
## include "scatter/index"
## include "scatter/index_report"

// A bad offset may make the next one look good, but it comes first.
fn is_bad(at: u32) -> bool {
  let value = signed_index(indices_get(at));
  let before = select(signed_index(indices_get(max(at, 1u) - 1u)).x, 0u, at == 0u);
  return (value.y != 0u) | (value.x < select(before, p.length, at == p.segments)) |
         (value.x > select(p.length, 0u, at == 0u));
}

fn kernel(group: u32, thread: u32) {
## for k in range(loads)
  let at{{ k }} = min((group * {{ loads }}u + {{ k }}u) * THREADS + thread, p.segments);
  first_bad = min(first_bad, select(NONE, at{{ k }}, is_bad(at{{ k }})));
## endfor
  report_indices(group, thread);
}

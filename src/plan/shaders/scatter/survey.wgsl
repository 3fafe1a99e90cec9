// Reads every index before anything is written. Each workgroup reports the first bad position that
// it saw, inverted so that 0 means none, and whether an index differed from the one before it in a row of `p.row_size`.
// `p.extents` has the extent for each of a tuple's `p.tuple_size` indices.
## include "common/int64"
## include "scatter/findings"
## include "scatter/index"

const PACK = {{ pack }}u;
const LOADS = 4u;

fn kernel(group: u32, thread: u32) {
  clear_findings(thread);

  var bad = NONE;
  var differs = false;
  let last = (p.count - 1u) & ~(PACK - 1u);
  const STRIDE = THREADS * PACK;
  for (var start = group * LOADS * STRIDE + thread * PACK; start < p.count; start += p.groups * LOADS * STRIDE) {
## for k in range(4)
    let at{{ k }} = min(start + {{ k }}u * STRIDE, last);
    let stored{{ k }} = indices_load(at{{ k }});
## if compares
    let previous{{ k }} = indices_load(max(at{{ k }}, PACK) - PACK)[PACK - 1u];
## endif
## endfor
## for k in range(4)
## if compares
    let column{{ k }} = at{{ k }} % p.row_size;
## endif
## for e in range(pack)
    if at{{ k }} + {{ e }}u < p.count {
      let extent = p.extents[{% if tuples %}(p.phase + at{{ k }} + {{ e }}u) % p.tuple_size{% else %}0{% endif %}].xy;
      let index = signed_index(stored{{ k }}[{{ e }}]);
      if !less64(from_start(index, extent), extent) { bad = min(bad, at{{ k }} + {{ e }}u); }
## if compares
      let starts_row = column{{ k }} + {{ e }}u == {% if e == 0 %}0u{% else %}p.row_size{% endif %};
      differs |= !starts_row & any(index != signed_index({% if e == 0 %}previous{{ k }}{% else %}stored{{ k }}[{{ e - 1 }}]{% endif %}));
## endif
    }
## endfor
## endfor
  }

  if bad != NONE { atomicMin(&first_bad, bad); }
  if differs { atomicStore(&varies, 1u); }
  workgroupBarrier();
  if thread == 0u { reports[group] = vec2u(~atomicLoad(&first_bad), atomicLoad(&varies)); }
}

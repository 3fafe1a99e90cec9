// The parameters and buffers that the planner named for this dispatch, and the entry point.

struct Params {
## for table in tables
  {{ table.name }}: array<vec4u, {{ table.rows }}>,
## endfor
## for name in params
  {{ name }}: u32,
## endfor
}

@group(0) @binding(0) var<uniform> p: Params;
## for b in bindings
@group(0) @binding({{ loop.index1 }})
var<storage, {{ b.access }}> {{ b.name }}: array<{{ b.word }}>;
## endfor

## if length(specialized) > 0
// Parameters whose values are compiled in. The call keeps WGSL's stricter rules for constant
// expressions from applying to them.
fn specialized(value: u32) -> u32 { return value; }
## for parameter in specialized
alias {{ parameter.name }} = specialized({{ parameter.value }}u);
## endfor

## endif
const THREADS = {{ threads }}u;
const NONE = 0xffffffffu;

// Grids are folded into two dimensions, so the last row may hold workgroups past `p.groups`.
@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = id.y * p.grid_width + id.x;
  if group < p.groups { kernel(group, thread); }
}

## for b in tensors
## if b.stored_width > 0
## include "common/broadcast"
## else
## include "common/tensor"
## endif
## endfor

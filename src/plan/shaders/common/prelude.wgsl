// The parameters and buffers that the planner named for this dispatch.
## if subgroups and enable_directives
enable subgroups;
## endif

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
@group(0) @binding({{ loop.index1 }}) var<storage, {{ b.access }}> {{ b.name }}: array<{{ b.word }}>;
## endfor

const THREADS = {{ threads }}u;
const NONE = 0xffffffffu;

// Grids are folded into two dimensions, so the last row may hold workgroups past `p.groups`.
fn group_index(id: vec3u) -> u32 {
  return id.y * p.grid_width + id.x;
}

## for b in tensors
## include "common/tensor"
## endfor

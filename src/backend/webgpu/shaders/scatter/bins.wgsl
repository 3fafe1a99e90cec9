// Reads a window's bins from `p.sources` pieces of binned pairs, which take turns at the workgroups.
// `starts` has a row of 256 positions for each piece. `p.places` has where a piece lies in its
// buffer, and how many updates came before it.

const BLOCK = THREADS * {{ loads }}u;

// The blocks of one workgroup.
struct Stretch {
  source: u32,
  first: u32,
  end: u32,
  stride: u32,
}

fn stretch_of(group: u32) -> Stretch {
  let source = group % p.sources;
  return Stretch(source, starts[source * 256u + p.first_bin] + group / p.sources * BLOCK,
                 starts[source * 256u + p.end_bin], p.groups / p.sources * BLOCK);
}

// A thread's pairs of one block, as (destination, update). Those past the end go to NONE.
fn load_pairs(stretch: Stretch, start: u32) -> array<vec2u, {{ loads }}> {
## for k in range(loads)
  let at{{ k }} = p.places[stretch.source].x + min(start + {{ k }}u * THREADS, stretch.end - 1u);
## endfor
  var pairs: array<vec2u, {{ loads }}>;
  switch stretch.source {
## for s in range(4)
    {% if s == 0 %}default{% else %}case {{ s }}u{% endif %} { pairs = array({% for k in range(loads) %}pairs{{ s }}[at{{ k }}], {% endfor %}); }
## endfor
  }
## for k in range(loads)
  pairs[{{ k }}].x = select(NONE, pairs[{{ k }}].x & (p.window - 1u), start + {{ k }}u * THREADS < stretch.end);
## endfor
  return pairs;
}

// From 1. Of two updates to one destination, the later has the greater.
fn rank_of(stretch: Stretch, at: u32) -> u32 { return p.places[stretch.source].y + at + 1u; }

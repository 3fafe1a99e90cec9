// Reads the pairs of one window's bins, for scatter/table and scatter/bins_winners. The pairs lie
// in `p.sources` pieces, each sorted by bin, and the workgroups are dealt to the pieces in turn.
// `starts` has a row for each piece, with the position of each of its 256 bins. A row of `p.pieces`
// is (where the piece lies in its buffer, how many updates came before it).

const LOADS = {{ loads }}u;
const BLOCK = THREADS * LOADS;

// The blocks of pairs that one workgroup reads.
struct Blocks {
  source: u32,
  first: u32,
  end: u32,
  stride: u32,
}

fn blocks_of(group: u32) -> Blocks {
  let source = group % p.sources;
  return Blocks(source, starts[source * 256u + p.first_bin] + group / p.sources * BLOCK,
                starts[source * 256u + p.end_bin], p.groups / p.sources * BLOCK);
}

// A thread's pairs of one block, as (destination, update). Those past the end go to NONE.
fn load_pairs(blocks: Blocks, start: u32) -> array<vec2u, LOADS> {
## for k in range(loads)
  let position{{ k }} = start + {{ k }}u * THREADS;
  let at{{ k }} = p.pieces[blocks.source].x + min(position{{ k }}, blocks.end - 1u);
## endfor
  var pairs: array<vec2u, LOADS>;
  switch blocks.source {
    default { pairs = array({% for k in range(loads) %}pairs0[at{{ k }}], {% endfor %}); }
    case 1u { pairs = array({% for k in range(loads) %}pairs1[at{{ k }}], {% endfor %}); }
    case 2u { pairs = array({% for k in range(loads) %}pairs2[at{{ k }}], {% endfor %}); }
    case 3u { pairs = array({% for k in range(loads) %}pairs3[at{{ k }}], {% endfor %}); }
  }
## for k in range(loads)
  pairs[{{ k }}].x = select(NONE, pairs[{{ k }}].x & (p.window - 1u), position{{ k }} < blocks.end);
## endfor
  return pairs;
}

// Ranks count from 1. Of two updates to one destination, the later has the greater rank.
fn rank_of(blocks: Blocks, at: u32) -> u32 { return p.pieces[blocks.source].y + at + 1u; }

// The tree that gives a tile the total of the tiles before it. A chain is the tiles of one strip of
// sequences. Level 0 holds each tile's total, and a node of each further level the total of
// 2^p.radix_bits nodes below. Only totals are published, never prefixes, so the grouping, and with
// it every bit of the result, is the same whichever tile runs first.

// Atomics are relaxed, so each word of a node carries its own ready bit. The last word holds the
// top bits that this displaces from the others.
const READY = 0x80000000u;
const NODE_WORDS = {{ width * acc_words + 1 }}u;

fn node_at(chain: u32, level: u32, index: u32, coords: ThreadCoords) -> u32 {
  // Each level takes three quarters of the room that is left.
  let node = (chain + 1u) * p.chain_nodes - (p.chain_nodes >> (2u * level)) + index;
  return node * NODE_WORDS * p.columns + coords.column;
}

// Returns the value as it was published.
fn publish(at: u32, sums: Accs) -> Accs {
## if combine == "multiply" and float
  let value = Accs({% for v in range(width) %}settled(sums[{{ v }}]), {% endfor %});
## else
  let value = sums;
## endif
  var tops = READY;
## for v in range(width)
## for w in range(acc_words)
  {
    const I = {{ v * acc_words + w }}u;
    let word = value[{{ v }}]{% if acc_words > 1 %}[{{ w }}]{% endif %};
    atomicStore(&nodes[at + I * p.columns], word | READY);
    tops |= (word >> 31u) << I;
  }
## endfor
## endfor
  atomicStore(&nodes[at + (NODE_WORDS - 1u) * p.columns], tops);
  return value;
}

struct Node {
  value: Accs,
  ready: u32,
}

fn read_node(at: u32) -> Node {
  let tops = atomicLoad(&nodes[at + (NODE_WORDS - 1u) * p.columns]);
  var node = Node(Accs(), tops & READY);
## for v in range(width)
## for w in range(acc_words)
  {
    const I = {{ v * acc_words + w }}u;
    let word = atomicLoad(&nodes[at + I * p.columns]);
    node.value[{{ v }}]{% if acc_words > 1 %}[{{ w }}]{% endif %} = (word & ~READY) | ((tops >> I) << 31u);
    node.ready &= word;
  }
## endfor
## endfor
  return node;
}

## if mode == "single_pass"
// WebGPU does not promise that another workgroup is making progress, so a wait has a bound.
var<workgroup> stalled: atomic<u32>;

fn reached_spin_limit(tries: u32) -> bool {
  // Once one tile has given up, its successors may be waiting for a node that will never come.
  return tries >= p.spin_limit || (tries % 16u == 15u && atomicLoad(&indirect_args[0]) != 0u);
}
## endif

// The tile in which the sequence of a tile's first step started, and of its last. Where a chain holds
// many sequences, a node's total is of the steps since the last start.
fn sequence_starts(tile: u32) -> vec2u {
## if flat
  let first = tile * p.tile_steps + p.phase;
  let earlier = vec2u(first % p.length + p.tile_steps - 1u, (first + p.tile_steps - 1u) % p.length);
  return vec2u(tile) - min(earlier / p.tile_steps, vec2u(tile));
## else
  return vec2u();
## endif
}

// The total of the nodes on levels `lowest` to below `highest` that precede `tile` and share its
// parent there, back to tile `since`. Each thread of a column takes a few, highest level first,
// which is scan order.
fn gather(chain: u32, tile: u32, coords: ThreadCoords, lowest: u32, highest: u32, since: u32) -> Accs {
  const NODES_PER_THREAD = {{ nodes_per_thread }}u;
  let slots = (highest - lowest) << p.radix_bits;
  let mask = (1u << p.radix_bits) - 1u;
## for q in range(nodes_per_thread)
  let slot{{ q }} = coords.thread_row * NODES_PER_THREAD + {{ q }}u;
  let level{{ q }} = highest - 1u - (min(slot{{ q }}, slots - 1u) >> p.radix_bits);
  let own{{ q }} = tile >> (level{{ q }} * p.radix_bits);
  let index{{ q }} = (own{{ q }} & ~mask) + (slot{{ q }} & mask);
  let used{{ q }} = slot{{ q }} < slots && index{{ q }} < own{{ q }} && index{{ q }} >= since >> (level{{ q }} * p.radix_bits);
  let at{{ q }} = select(node_at(chain, 0u, tile, coords), node_at(chain, level{{ q }}, index{{ q }}, coords), used{{ q }});
## endfor

  var value = identities();
  if coords.slab == 0u && (false{% for q in range(nodes_per_thread) %} || used{{ q }}{% endfor %}) {
    for (var tries = 0u; ; tries++) {
## for q in range(nodes_per_thread)
      let node{{ q }} = read_node(at{{ q }});
## endfor
## if mode == "single_pass"
      if false{% for q in range(nodes_per_thread) %} | (used{{ q }} & (node{{ q }}.ready == 0u)){% endfor %} {
        if !reached_spin_limit(tries) { continue; }
        atomicStore(&stalled, 1u);
      }
## endif
## for q in range(nodes_per_thread)
      if used{{ q }} { value = join(value, node{{ q }}.value); }
## endfor
      break;
    }
  }
  let count = (slots + NODES_PER_THREAD - 1u) / NODES_PER_THREAD;
  block_scan(coords, count, value);
  return column_total(coords, count);
}

fn is_column_leader(coords: ThreadCoords) -> bool {
  return coords.thread_row == 0u && coords.slab == 0u;
}

// The tree through which tiles share their totals. A chain is the tiles of one set of sequences.
// Level 0 holds each tile's total, and a node of each further level the pairwise total of
// RADIX nodes below. Only totals are published, never prefixes, so every bit of the result
// is the same whichever tile runs first.

const RADIX_BITS = {{ radix_bits }}u;
const RADIX = 1u << RADIX_BITS;

// Atomics are relaxed, so each word of a node carries its own ready bit. The last word holds the
// top bits that this displaces from the others.
const READY = 0x80000000u;
const NODE_WORDS = {{ acc_words }}u + 1u;

// A node is NODE_WORDS rows, with a word for each of its sequences.
fn node_at(chain: u32, level: u32, index: u32, sequence: u32) -> u32 {
  // Each level takes three quarters of the room that is left.
  let node = (chain + 1u) * p.chain_nodes - (p.chain_nodes >> (2u * level)) + index;
  return node * NODE_WORDS * p.node_sequences + sequence;
}

fn publish(at: u32, total: Acc) {
  var tops = READY;
## for w in range(acc_words)
  let word{{ w }} = total{% if acc_words > 1 %}[{{ w }}]{% endif %};
  atomicStore(&nodes[at + {{ w }}u * p.node_sequences], word{{ w }} | READY);
  tops |= (word{{ w }} >> 31u) << {{ w }}u;
## endfor
  atomicStore(&nodes[at + (NODE_WORDS - 1u) * p.node_sequences], tops);
}

struct Node {
  total: Acc,
  ready: u32,
}

fn read_node(at: u32) -> Node {
  let tops = atomicLoad(&nodes[at + (NODE_WORDS - 1u) * p.node_sequences]);
## for w in range(acc_words)
  let word{{ w }} = atomicLoad(&nodes[at + {{ w }}u * p.node_sequences]);
## endfor
  let total = Acc(
## for w in range(acc_words)
    (word{{ w }} & ~READY) | ((tops >> {{ w }}u) << 31u),
## endfor
  );
  return Node(total, READY & tops{% for w in range(acc_words) %} & word{{ w }}{% endfor %});
}

#pragma once

// Decoupled look-back through a tree. Tiles publish totals, never prefixes, so what a tile adds up
// does not depend on which others have finished.
//
// Level 0 has a node for each tile of a sequence, and each higher level one for every `Radix` nodes
// below. On each level, a tile reads the nodes to the left of its own within their group, one to a
// lane, and a butterfly over those lanes gives the binary tree's totals.
//
// A tile waits only for blocks with lower numbers. The hardware starts blocks in that order, which
// CUB's scans rely on too.

#include "common/warp.cuh"

/// Each word of a total travels with a flag of its own, so no fence is needed. The flag is the
/// launch's epoch, a number that no earlier launch on this memory had, so nodes need no clearing.
template <class Total>
struct Node {
  void publish(u32 epoch, const Total& total) {
    const auto parts = bit_cast<Words<Total>>(total);
#pragma unroll
    for (int i = 0; i < Words<Total>::count; ++i) {
      store_relaxed(&words[i], u64{epoch} << 32 | parts.words[i]);
    }
  }

  Node snapshot() const {
    Node copy;
#pragma unroll
    for (int i = 0; i < Words<Total>::count; ++i) copy.words[i] = load_relaxed(&words[i]);
    return copy;
  }

  /// Spins until the node is published, unless an earlier snapshot shows that it was.
  Total await(u32 epoch, Node seen) const {
    Words<Total> parts;
    while (true) {
      bool ready = true;
#pragma unroll
      for (int i = 0; i < Words<Total>::count; ++i) {
        ready &= u32(seen.words[i] >> 32) == epoch;
        parts.words[i] = u32(seen.words[i]);
      }
      if (ready) return bit_cast<Total>(parts);
      seen = snapshot();
    }
  }

  u64 words[Words<Total>::count];
};

/// The trees of all sequences.
template <class Total>
struct Nodes {
  Node<Total>* first;
  i64 per_sequence;
  u64 epoch;
};

/// What a block does with its tile: only publish its `total`, only `scan` it, or `both`. Where one
/// block totals it and a later one scans it, the second finds all its nodes published, and the tile
/// in the L2 cache.
enum class Task : u8 { both, total, scan };

/// Called by whole warps, with `Radix` adjacent lanes for each sequence, which all bring the tile's
/// `total`. For each set bit b of `tile`, it leaves in `left[b]` the total of the 2^b tiles that
/// the bit stands for. Lanes with no sequence pass null `nodes`.
template <class Rule, int Radix, int Levels>
void look_back(Node<typename Rule::Total>* nodes, u32 epoch, u32 tiles, u32 tile, Task task,
               typename Rule::Total total, typename Rule::Total* left) {
  using Total = typename Rule::Total;
  constexpr int bits = log2_of(Radix);
  const u32 lane = threadIdx.x % Radix;
  const bool active = nodes != nullptr;
  const bool publishes = active && lane == 0 && task != Task::scan;
  if (publishes) nodes[tile].publish(epoch, total);
  if (task == Task::total && tile % Radix != Radix - 1) return;
  // A scan in place must not overwrite its tile before the other block has read it.
  const auto reads = [&](int level, u32 digit) {
    return active && lane < digit + (level == 0 && task == Task::scan);
  };

  // The first try on all levels is made at once: the higher ones are usually complete.
  u32 groups[Levels];
  Node<Total> seen[Levels] = {};
  u32 level_start = 0;
#pragma unroll
  for (int level = 0; level < Levels; ++level) {
    const u32 node = tile >> (level * bits);
    groups[level] = level_start + node - node % Radix;
    if (reads(level, node % Radix)) seen[level] = nodes[groups[level] + lane].snapshot();
    level_start += tiles >> (level * bits);
  }

  bool ends_node = true;
#pragma unroll
  for (int level = 0; level < Levels; ++level) {
    const u32 node = tile >> (level * bits);
    const u32 digit = node % Radix;
    if (task == Task::total && digit != Radix - 1) return;
    if (reads(level, digit)) total = nodes[groups[level] + lane].await(epoch, seen[level]);
    total = warp_tree<Rule, Radix>(total, [&](int bit, const Total& sibling) {
      if (lane == digit) left[level * bits + bit] = sibling;
    });
    // The last tile of a group publishes its total before it waits on the next level. Otherwise
    // the groups would form a chain.
    ends_node = ends_node && digit == Radix - 1;
    if (level + 1 < Levels && ends_node && publishes) {
      nodes[groups[lesser(level + 1, Levels - 1)] + node / Radix % Radix].publish(epoch, total);
    }
  }
}

#pragma once

// One pass of a pairwise tree. A thread totals one chunk, and butterflies total the chunks of each
// sequence in the tile. The output is [outer, tiles, inner]: totals for the next pass, or results.
// With `Levels` of look-back, a sequence's last tile totals them all, and the output has only that.

#include "common/look_back.cuh"
#include "common/stage.cuh"
#include "rules/rules.cuh"

/// As the `Out` of a pass that is not the last.
struct Unfinished;

/// Called by the whole block. `origin` is the position of the first term of each sequence, and
/// `write(offset, total)` takes a place in the output.
template <class Rule, class Input, int Levels, class Tile, class Write>
__forceinline__ void reduce_tile(const Tile& tile, typename Input::Element* input, i64 origin,
                                 const Nodes<typename Rule::Total>& nodes, Write write) {
  using Total = typename Rule::Total;
  constexpr int items = Tile::items;
  constexpr int lanes = lesser(Tile::chunks, warp_size);
  constexpr int warps = Tile::chunks / lanes;
  const Extents& extents = tile.extents;
  const Stage<Tile, Input> stage(tile, input, dynamic_shared_memory());
  int sequence = Tile::own_sequence();
  int chunk = Tile::own_chunk();
  if constexpr (Input::staging != Staging::none) {
    stage.load();
    wait_for_copies();
    __syncthreads();
  }

  Total total = Rule::identity();
  const int steps_left = tile.steps_left - chunk * items;
  if (steps_left > 0) {
    typename Input::Element elements[items];
    stage.read(sequence, chunk, elements);
    total = total_of_first<Rule>(elements, steps_left, origin + tile.first_step() + chunk * items);
  }

  if constexpr (Tile::columns > 1 && Tile::chunks > 1) {
    // For the tree, the chunks of one sequence go to adjacent threads.
    __shared__ Total totals[Tile::sequences][Tile::chunks + 1];
    totals[sequence][chunk] = total;
    __syncthreads();
    sequence = threadIdx.x / Tile::chunks;
    chunk = threadIdx.x % Tile::chunks;
    total = totals[sequence][chunk];
  }
  total = warp_tree<Rule, lanes>(total);
  if constexpr (warps > 1) {
    __shared__ Total warp_totals[Tile::sequences][warps];
    if (lane_index() == 0) warp_totals[sequence][chunk / lanes] = total;
    __syncthreads();
    if (chunk >= lanes) return;
    total = warp_tree<Rule, warps>(warp_totals[sequence][chunk % warps]);
  }

  if constexpr (Levels > 0) {
    __shared__ Total left[Tile::sequences][Levels * log2_of(lanes)];
    look_back<Rule, lanes, Levels>(
        tile.holds(sequence) ? nodes.first + tile.offset_of(sequence) * nodes.per_sequence
                             : nullptr,
        u32(nodes.epoch), u32(extents.tiles), u32(tile.index),
        tile.is_last() ? Task::both : Task::total, total, left[sequence]);
    if (!tile.is_last()) return;
    __syncwarp();
    for (u32 bits = u32(tile.index); bits != 0; bits &= bits - 1) {
      total = Rule::combine(left[sequence][__ffs(bits) - 1], total);
    }
  }

  if (chunk != 0 || !tile.holds(sequence)) return;
  write(Levels > 0 ? tile.offset_of(sequence) : tile.offset_of(sequence, tile.index, extents.tiles),
        total);
}

/// `count` is the number of terms in each of the whole reduction's sequences.
template <class Rule, class Tile, class Input, class Out, int Levels>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    reduce_tree(typename Input::Element* input, void* output, const Extents extents, i64 count,
                const Nodes<typename Rule::Total> nodes) {
  wait_for_previous_kernel();
  using Total = typename Rule::Total;
  reduce_tile<Rule, Input, Levels>(Tile(extents), input, 0, nodes, [&](i64 offset, Total total) {
    if constexpr (is_same<Out, Unfinished>) {
      static_cast<Total*>(output)[offset] = total;
    } else {
      static_cast<Out*>(output)[offset] = Rule::template finish<Out>(total, count);
    }
  });
}

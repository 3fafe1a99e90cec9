#pragma once

// The block's part of a scan. Each set bit of a chunk's number in its sequence stands for an
// aligned block of chunks to its left, and the chunk's thread needs the pairwise totals of those
// blocks. Those within the tile come from Blelloch's upsweep, and the rest from earlier tiles.

#include "common/look_back.cuh"
#include "common/tile.cuh"

/// Within each aligned group of `Width` lanes, each leaves in `cell` the pairwise total of the
/// largest aligned block of lanes that ends with it.
template <class Rule, int Width>
void warp_upsweep(typename Rule::Total total, typename Rule::Total* cell) {
#pragma unroll
  for (int size = 1; size < Width; size *= 2) {
    const auto left = shuffle_xor(total, size);
    if ((lane_index() + 1) % (2 * size) == 0) total = Rule::combine(left, total);
  }
  if (cell != nullptr) *cell = total;
}

/// `Levels` is the height of the look-back's tree, or 0 if a tile holds whole sequences.
template <class Rule, class Tile, int Levels>
class LeftTotals {
  using Total = typename Rule::Total;
  static constexpr int lanes = lesser(Tile::chunks, warp_size);
  static constexpr int warps = Tile::chunks / lanes;

 public:
  /// Called by the whole block, with the total of each thread's own chunk.
  LeftTotals(const Tile& tile, const Nodes<Total>& nodes, Task task, Total total)
      : tile_(u32(tile.index)) {
    __shared__ Total cells[Tile::sequences][Tile::chunks + 1];
    __shared__ Total of_tiles[Tile::sequences][greater(Levels * log2_of(lanes), 1)];
    in_tile_ = cells[Tile::own_sequence()];
    in_sequence_ = of_tiles[Tile::own_sequence()];

    // For the tree, the chunks of one sequence go to adjacent threads.
    const int sequence = threadIdx.x / Tile::chunks;
    const int chunk = threadIdx.x % Tile::chunks;
    Total* own = cells[sequence];
    if constexpr (Tile::columns > 1) {
      in_tile_[Tile::own_chunk()] = total;
      __syncthreads();
      total = own[chunk];
    }
    warp_upsweep<Rule, lanes>(total, &own[chunk]);
    if constexpr (warps > 1) {
      __syncthreads();
      if (chunk < lanes) {
        Total* cell = chunk < warps ? &own[(chunk + 1) * lanes - 1] : nullptr;
        warp_upsweep<Rule, warps>(cell != nullptr ? *cell : total, cell);
      }
    }
    if constexpr (Levels > 0) {
      if (chunk < lanes) {
        __syncwarp();
        const i64 start = tile.offset_of(sequence) * nodes.per_sequence;
        look_back<Rule, lanes, Levels>(tile.holds(sequence) ? nodes.first + start : nullptr,
                                       u32(nodes.epoch), u32(tile.extents.tiles), tile_, task,
                                       own[Tile::chunks - 1], of_tiles[sequence]);
      }
    }
    __syncthreads();
  }

  /// Calls `visit(total)` for each, the nearest and smallest first.
  template <class Visit>
  void for_each(Visit visit) const {
#pragma unroll 1
    for (u32 bits = Tile::own_chunk(); bits != 0; bits &= bits - 1)
      visit(Total(in_tile_[bits - 1]));
    if constexpr (Levels > 0) {
#pragma unroll 1
      for (u32 bits = tile_; bits != 0; bits &= bits - 1)
        visit(Total(in_sequence_[__ffs(bits) - 1]));
    }
  }

  /// The total of all that lies to the left, and then of `own`.
  Total fold(Total own = Rule::identity()) const {
    for_each([&](const Total& left) { own = Rule::combine(left, own); });
    return own;
  }

 private:
  u32 tile_;
  Total* in_tile_;
  const Total* in_sequence_;
};

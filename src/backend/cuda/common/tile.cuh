#pragma once

// Tiles of a tensor [outer, length, inner]. A block takes one tile, and each of its threads one
// chunk, which is `Items` consecutive steps of one sequence.

#include "common/numbers.cuh"

/// A tile is `Slabs` along outer, `Chunks * Items` steps along length, and `Columns` along inner.
/// All but `Columns` are powers of two. Threads follow the order of memory: columns, then chunks,
/// then slabs. Registers are limited so that `Resident` blocks fit on a multiprocessor.
template <int Items, int Chunks, int Slabs, int Columns, int Resident>
struct Tile {
  static constexpr int items = Items;
  static constexpr int chunks = Chunks;
  static constexpr int slabs = Slabs;
  static constexpr int columns = Columns;
  static constexpr int resident_blocks = Resident;
  static constexpr int steps = Chunks * Items;
  static constexpr int sequences = Slabs * Columns;
  static constexpr int threads = Chunks * sequences;

  /// Block numbers run through strips of columns, then slabs, then along the length. So the more
  /// sequences there are, the longer ago a tile's predecessors began.
  explicit Tile(const Extents& of, u32 number = blockIdx.x) : extents(of) {
    u32 block = number % u32(of.across);
    if constexpr (Columns > 1) {
      first_column = i64(block % u32(of.strips)) * Columns;
      block /= u32(of.strips);
    }
    first_slab = i64(block) * Slabs;
    slabs_left = int(lesser<i64>(of.outer - first_slab, Slabs));
    columns_left = Columns > 1 ? int(lesser<i64>(of.inner - first_column, Columns)) : 1;
    move_to(number / u32(of.across));
  }

  void move_to(i64 tile) {
    index = tile;
    steps_left = int(lesser<i64>(extents.length - first_step(), steps));
  }

  i64 first_step() const { return index * steps; }
  bool is_last() const { return first_step() + steps >= extents.length; }
  i64 inner() const { return Columns > 1 ? extents.inner : 1; }

  // The tile numbers its sequences from 0, columns fastest.
  static int own_sequence() {
    return threadIdx.x / (Chunks * Columns) * Columns + threadIdx.x % Columns;
  }
  static int own_chunk() { return threadIdx.x / Columns % Chunks; }
  static int slab_of(int sequence) { return Slabs > 1 ? u32(sequence) / Columns : 0; }
  static int column_of(int sequence) { return u32(sequence) % Columns; }
  bool holds(int sequence) const {
    return slab_of(sequence) < slabs_left && column_of(sequence) < columns_left;
  }
  /// A sequence's place in a tensor [outer, length, inner] of another `length`, such as a state's.
  i64 offset_of(int sequence, i64 step = 0, i64 length = 1) const {
    return ((first_slab + slab_of(sequence)) * length + step) * inner() + first_column +
           column_of(sequence);
  }

  const Extents& extents;
  i64 first_slab;
  i64 first_column = 0;
  i64 index;  ///< Counted from the start of the sequence, which is its end in a reverse scan.
  int slabs_left;
  int steps_left;
  int columns_left;
};

#pragma once

#include "common/tile.cuh"

/// Any tile, copied row by row with accesses of `Access::vector` elements. In shared memory it is
/// [slab, chunk, item, column], in the order of the scan.
template <class Tile, class Access, bool Reversed>
class RowStage {
  using T = typename Access::Element;
  static constexpr int vector = Access::vector;
  static constexpr int items = Tile::items;
  static constexpr int all_chunks = Tile::slabs * Tile::chunks;
  static constexpr int pitch = chunk_pitch(sizeof(T), items, Tile::columns);

 public:
  static constexpr int bytes = stage_bytes(Staging::rows, all_chunks, pitch);

  RowStage(const Tile& tile, T* tensor, u8* memory)
      : tile_(tile), tensor_(tensor), memory_(memory) {}

  void load() const {
    if constexpr (sizeof(Unit) >= 4) {
      for_each_unit(
          [](int, Unit* shared, const T* global) { copy_async<sizeof(Unit)>(shared, global); });
    } else {
      // All loads come before the first store, so that they are in flight together.
      Unit units[items / vector] = {};
      for_each_unit([&](int k, Unit*, const T* global) {
        units[k] = *reinterpret_cast<const Unit*>(global);
      });
#pragma unroll
      for (int k = 0; k < items / vector; ++k) *shared_unit(k) = units[k];
    }
  }

  void store() const {
    Unit units[items / vector];
#pragma unroll
    for (int k = 0; k < items / vector; ++k) units[k] = *shared_unit(k);
    for_each_unit(
        [&](int k, const Unit*, T* global) { *reinterpret_cast<Unit*>(global) = units[k]; });
  }

  void read(int sequence, int chunk, T (&values)[items]) const {
    const Piece* pieces = chunk_of(sequence, chunk);
#pragma unroll
    for (int i = 0; i < items; i += piece_size) {
      const Piece piece = pieces[i / piece_size * Tile::columns];
#pragma unroll
      for (int j = 0; j < piece_size; ++j) values[(i + j) ^ mirror] = piece[j];
    }
  }

  void write(int sequence, int chunk, const T (&values)[items]) const {
    Piece* pieces = chunk_of(sequence, chunk);
#pragma unroll
    for (int i = 0; i < items; i += piece_size) {
      Piece piece;
#pragma unroll
      for (int j = 0; j < piece_size; ++j) piece[j] = values[(i + j) ^ mirror];
      pieces[i / piece_size * Tile::columns] = piece;
    }
  }

 private:
  /// What one access of global memory moves: steps if there is one column, and otherwise columns.
  using Unit = Vector<T, vector>;
  static constexpr bool one_column = Tile::columns == 1;
  /// A unit of steps keeps the order of memory, so a reverse scan reads it backwards.
  static constexpr int mirror = Reversed && one_column ? vector - 1 : 0;

  /// What a thread reads of its chunk at once.
  static constexpr int piece_size = one_column ? lesser<int>(items, 16 / sizeof(T)) : 1;
  using Piece = Vector<T, piece_size>;

  Piece* chunk_of(int sequence, int chunk) const {
    const int start = (Tile::slab_of(sequence) * Tile::chunks + chunk) * pitch;
    return reinterpret_cast<Piece*>(memory_ + start) + Tile::column_of(sequence);
  }

  // The copy counts rows through all slabs of the tile. A thread's k-th unit is in the row
  // `first_row() + k * row_stride`. Those two terms share no bit, so every address is the thread's
  // first one plus a term that depends on k alone.
  static constexpr int row_stride = all_chunks * vector;
  static constexpr int row_units = one_column ? 1 : Tile::columns / vector;
  static u32 first_row() { return one_column ? threadIdx.x * vector : threadIdx.x / row_units; }
  static u32 first_column() { return threadIdx.x % row_units * vector; }
  static constexpr u32 row_start(u32 row) {
    return row / items * pitch + row % items * u32(Tile::columns * sizeof(T));
  }

  Unit* shared_unit(int k) const {
    u8* first = memory_ + row_start(first_row()) + first_column() * u32(sizeof(T));
    return reinterpret_cast<Unit*>(first + row_start(k * row_stride));
  }

  /// Calls `visit(k, shared, global)` for this thread's units that lie within the tensor.
  template <class Visit>
  void for_each_unit(Visit visit) const {
    const Tile& tile = tile_;
    if (int(first_column()) >= tile.columns_left) return;
    const int slab = first_row() / Tile::steps;
    const int step = first_row() % Tile::steps;
    const i64 length = tile.extents.length;
    const i64 position = tile.first_step() + step;
    const i64 row = Reversed ? length - 1 - mirror - position : position;
    T* slab_start = opaque(tensor_ + ((tile.first_slab + slab) * length + row) * tile.inner() +
                           tile.first_column + first_column());
    T* global = slab_start;
    constexpr int slab_stride = greater(row_stride / Tile::steps, 1);
    const int slabs_left = tile.slabs_left - slab;
    const int steps_left = tile.steps_left - step;
#pragma unroll
    for (int k = 0; k < items / vector; ++k) {
      const int more_slabs = k * row_stride / Tile::steps;
      const int more_steps = k * row_stride % Tile::steps;
      if (more_steps > 0) {
        global += (Reversed ? -row_stride : row_stride) * tile.inner();
        if constexpr (!one_column) global = opaque(global);
      } else if (k > 0) {
        global = slab_start = opaque(slab_start + slab_stride * length * tile.inner());
      }
      if ((Tile::slabs == 1 || more_slabs < slabs_left) && more_steps < steps_left) {
        visit(k, shared_unit(k), global);
      }
    }
  }

  const Tile& tile_;
  T* tensor_;
  u8* memory_;
};

#pragma once

// Tiles of a tensor [outer, length, inner], staged through shared memory. Every scan and reduction
// kernel reads this way, whatever the layout: the block copies a tile with coalesced accesses, and
// each thread then takes one chunk, which is `Items` consecutive steps of one sequence.

#include "common/numbers.cuh"

/// A tile is `Slabs` along outer, `Chunks * Items` steps along length, and `Columns` along inner.
/// All but `Columns` are powers of two. The chunks of one sequence go to adjacent threads.
template <int Items, int Chunks, int Slabs, int Columns>
struct Tile {
  static constexpr int items = Items;
  static constexpr int chunks = Chunks;
  static constexpr int slabs = Slabs;
  static constexpr int columns = Columns;
  static constexpr int steps = Chunks * Items;
  static constexpr int sequences = Slabs * Columns;
  static constexpr int threads = Chunks * sequences;
  /// Keeps a kernel to 64 registers, so that enough tiles are in flight on each multiprocessor.
  static constexpr int resident_blocks = clamp(1024 / threads, 1, 16);

  /// Block numbers run through strips of columns, then along the length, then through slabs. So the
  /// earlier tiles of a sequence belong to earlier blocks.
  explicit Tile(const Extents& of) : extents(of) {
    u32 block = blockIdx.x;
    if constexpr (Columns > 1) {
      first_column = i64(block % u32(of.strips)) * Columns;
      block /= u32(of.strips);
    }
    first_slab = i64(block / u32(of.tiles)) * Slabs;
    slabs_left = int(lesser<i64>(of.outer - first_slab, Slabs));
    columns_left = Columns > 1 ? int(lesser<i64>(of.inner - first_column, Columns)) : 1;
    move_to(block % u32(of.tiles));
  }

  void move_to(i64 tile) {
    index = tile;
    steps_left = int(lesser<i64>(extents.length - first_step(), steps));
  }

  i64 first_step() const { return index * steps; }
  bool is_last() const { return first_step() + steps >= extents.length; }
  i64 inner() const { return Columns > 1 ? extents.inner : 1; }

  // The tile numbers its sequences from 0, slabs fastest.
  static int slab_of(int sequence) { return u32(sequence) % Slabs; }
  static int column_of(int sequence) { return u32(sequence) / Slabs; }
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

/// An operand: its element type, and how many elements its alignment lets one access move.
template <class T, int Size>
struct Access {
  using Element = T;
  static constexpr int vector = Size;
};

/// One operand's tile in shared memory, as [slab, chunk, item, column] in the order of the scan.
template <class Tile, class Access, bool Reversed = false>
class Stage {
  using T = typename Access::Element;
  static constexpr int vector = Access::vector;
  static constexpr int items = Tile::items;
  static constexpr int all_chunks = Tile::slabs * Tile::chunks;
  static constexpr int pitch = chunk_pitch(sizeof(T), vector, items, Tile::columns, all_chunks);

 public:
  static constexpr int bytes = (all_chunks * pitch + 15) / 16 * 16;

  explicit Stage(u8* memory) : memory_(memory) {}

  /// The copy is complete after `wait_for_copies` and a barrier. What lies beyond the tensor's ends
  /// is unspecified.
  void load(const Tile& tile, const T* tensor) const {
    if constexpr (sizeof(Unit) >= 4) {
      for_each_unit(tile, tensor, [](int, Unit* shared, const T* global) {
        copy_async<sizeof(Unit)>(shared, global);
      });
    } else {
      // All loads come before the first store, so that they are in flight together.
      Unit units[items / vector] = {};
      for_each_unit(tile, tensor, [&](int k, Unit*, const T* global) {
        units[k] = *reinterpret_cast<const Unit*>(global);
      });
#pragma unroll
      for (int k = 0; k < items / vector; ++k) *shared_unit(k) = units[k];
    }
  }

  void store(const Tile& tile, T* tensor) const {
    for_each_unit(tile, tensor, [](int, const Unit* shared, T* global) {
      *reinterpret_cast<Unit*>(global) = *shared;
    });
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
  template <class Global, class Visit>
  void for_each_unit(const Tile& tile, Global* tensor, Visit visit) const {
    if (int(first_column()) >= tile.columns_left) return;
    const int slab = first_row() / Tile::steps;
    const int step = first_row() % Tile::steps;
    const i64 length = tile.extents.length;
    const i64 position = tile.first_step() + step;
    const i64 row = Reversed ? length - 1 - mirror - position : position;
    Global* first = tensor + ((tile.first_slab + slab) * length + row) * tile.inner() +
                    tile.first_column + first_column();
    const i64 slab_stride = length * tile.inner();
    const i64 step_stride = Reversed ? -tile.inner() : tile.inner();
    const int slabs_left = tile.slabs_left - slab;
    const int steps_left = tile.steps_left - step;
#pragma unroll
    for (int k = 0; k < items / vector; ++k) {
      const int more_slabs = k * row_stride / Tile::steps;
      const int more_steps = k * row_stride % Tile::steps;
      if ((Tile::slabs == 1 || more_slabs < slabs_left) && more_steps < steps_left) {
        visit(k, shared_unit(k), first + more_slabs * slab_stride + more_steps * step_stride);
      }
    }
  }

  u8* memory_;
};

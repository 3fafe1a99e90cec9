#pragma once

// A stage takes one operand's tile between global memory and the threads that hold its chunks, with
// coalesced accesses. Each kind has
//
//   bytes                       its shared memory
//   load()                      complete after `wait_for_copies` and a barrier
//   read(sequence, chunk, x)    what lies beyond the tensor's ends is unspecified
//   write(sequence, chunk, x)
//   store()                     after a barrier

#include "common/row_stage.cuh"
#include "common/span.cuh"

/// An operand: its element type, its kind of stage, and for rows, the elements in one access.
template <class T, Staging Kind, int Size>
struct Access {
  using Element = T;
  static constexpr Staging staging = Kind;
  static constexpr int vector = Size;
};

/// For a tile of all the columns of one slab, which is consecutive in memory, however narrow or odd
/// its rows. It keeps the order of memory, with a gap after each chunk's worth.
template <class Tile, class Access, bool Reversed>
class SpanStage {
  using T = typename Access::Element;
  static constexpr int items = Tile::items;
  static constexpr u32 row_bytes = Tile::columns * sizeof(T);
  static constexpr u32 chunk_bytes = items * row_bytes;
  static constexpr u32 pitch = chunk_pitch(sizeof(T), items, Tile::columns);

 public:
  static constexpr int bytes = stage_bytes(Staging::span, Tile::chunks, pitch);

  SpanStage(const Tile& tile, T* tensor, u8* memory)
      : tile_(tile), tensor_(tensor), memory_(memory) {}

  void load() const {
    span().load([&](u32 x) { return place(x); });
  }
  void store() const {
    span().store([&](u32 x) { return place(x); });
  }

  void read(int sequence, int chunk, T (&values)[items]) const {
#pragma unroll
    for (int i = 0; i < items; ++i) values[i] = element(sequence, chunk, i);
  }
  void write(int sequence, int chunk, const T (&values)[items]) const {
#pragma unroll
    for (int i = 0; i < items; ++i) element(sequence, chunk, i) = values[i];
  }

 private:
  /// In a reverse scan, the steps that do not exist come first.
  Span<T, Tile::threads> span() const {
    const i64 length = tile_.extents.length;
    const i64 row = Reversed ? length - tile_.first_step() - Tile::steps : tile_.first_step();
    const int begin = Reversed ? Tile::steps - tile_.steps_left : 0;
    return {tensor_ + (tile_.first_slab * length + row) * Tile::columns, begin * Tile::columns,
            (begin + tile_.steps_left) * Tile::columns};
  }

  u8* place(u32 x) const { return memory_ + x + x / chunk_bytes * (pitch - chunk_bytes); }

  T& element(int column, int chunk, int item) const {
    const u32 row = Reversed ? items - 1 - item : item;
    const u32 x = span().lead + column * u32(sizeof(T)) + row * row_bytes;
    // Only a chunk's last 15 bytes can have been pushed past the gap.
    const bool past_gap = (row + 1) * row_bytes + 15 > chunk_bytes && x >= chunk_bytes;
    u8* start = memory_ + (Reversed ? Tile::chunks - 1 - chunk : chunk) * pitch;
    return *reinterpret_cast<T*>(start + x + (past_gap ? pitch - chunk_bytes : 0));
  }

  const Tile& tile_;
  T* tensor_;
  u8* memory_;
};

/// For wide rows that allow no vectors. Neighbouring threads take neighbouring columns, so their
/// own accesses are coalesced already.
template <class Tile, class Access, bool Reversed>
class NoStage {
  using T = typename Access::Element;
  static constexpr int items = Tile::items;

 public:
  static constexpr int bytes = 0;

  NoStage(const Tile& tile, T* tensor, u8*) : tile_(tile), tensor_(tensor) {}

  void load() const {}
  void store() const {}

  void read(int sequence, int chunk, T (&values)[items]) const {
#pragma unroll
    for (T& value : values) value = T{};
    for_each(sequence, chunk, [&](int i, const T& element) { values[i] = element; });
  }
  void write(int sequence, int chunk, const T (&values)[items]) const {
    for_each(sequence, chunk, [&](int i, T& element) { element = values[i]; });
  }

 private:
  template <class Visit>
  void for_each(int sequence, int chunk, Visit visit) const {
    const i64 length = tile_.extents.length;
    const i64 step = tile_.first_step() + chunk * items;
    const int steps = tile_.holds(sequence) ? tile_.steps_left - chunk * items : 0;
    T* element = tensor_ + tile_.offset_of(sequence, Reversed ? length - 1 - step : step, length);
#pragma unroll
    for (int i = 0; i < items; ++i) {
      if (i < steps) visit(i, *element);
      element = opaque(element + (Reversed ? -tile_.inner() : tile_.inner()));
    }
  }

  const Tile& tile_;
  T* tensor_;
};

template <class Tile, class Access, bool Reversed = false>
using Stage =
    Conditional<Access::staging == Staging::rows, RowStage<Tile, Access, Reversed>,
                Conditional<Access::staging == Staging::span, SpanStage<Tile, Access, Reversed>,
                            NoStage<Tile, Access, Reversed>>>;

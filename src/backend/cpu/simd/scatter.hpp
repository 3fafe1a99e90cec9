#pragma once

// How a scatter combines. Each destination has a cell: the element itself where that loses nothing,
// and a wider accumulator where the parallel order's bounds need one.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "backend/cpu/simd/kernels.hpp"

namespace upsweep::cpu::simd {

/// What a kernel should fetch while it works.
struct Prefetch {
  bool cells = false;  ///< They are not in cache.
  /// Indices and updates that lie some way ahead of the first, and the bytes of each.
  std::array<std::uintptr_t, 2> starts{};
  std::array<std::int64_t, 2> element_bytes{};
};

/// Rows of updates, with an index for each. An update goes to the cell `row * cell_pitch + index`.
struct Block {
  std::byte* cells;
  std::int64_t cell_pitch = 0;  ///< It must be 0 if cells are prefetched in several rows.
  const void* indices;          ///< Their rows lie back to back.
  const std::byte* values;
  /// The elements that lie between two rows of the values, and of the operands to prefetch.
  std::int64_t value_gap = 0;
  std::int64_t prefetch_gap = 0;
  std::int64_t rows = 1;
  std::int64_t width;
  std::int64_t extent = INT64_MAX;  ///< A good index is from minus this to before it.
};

/// Rows of updates that are too narrow for vectors, each with the row of cells that it goes to.
struct Slices {
  std::byte* cells;
  const std::int64_t* rows;
  const std::byte* values;
  std::int64_t value_pitch;  ///< In elements.
  std::int64_t count;
  std::int64_t width;
};

/// A row of updates, and the row of data that it goes to.
struct RowMove {
  std::uint32_t to;
  std::uint32_t from;
};

/// A strip of `width` columns of the rows that move. Pitches are in bytes.
struct Rows {
  const std::byte* updates;
  std::int64_t update_pitch;  ///< 0 where all the rows of updates are the same.
  std::int64_t width;
  std::int64_t element_bytes;
  std::int64_t lead;    ///< The move that lies this far on is prefetched,
  const RowMove* last;  ///< or else this one.
  Convert widen;        ///< Turns a row of updates into values in `buffer`, unless it is null.
  std::byte* buffer;
  std::byte* cells;
  std::int64_t cell_pitch;  ///< 0 where all the moves have one destination.
  std::int64_t first_row;   ///< Of data, which the first row of cells stands for.
  /// Unless the pitch is 0, the rows of data that the moves go to are prefetched too.
  const std::byte* data;
  std::int64_t data_pitch;
};

/// Each reads and writes exactly `count` items.
struct ScatterKernels {
  using Run = void (*)(std::byte* to, const std::byte* from, std::int64_t count);

  /// The type of the values that they take: float32 for the arithmetic of 16-bit floats.
  DType value;
  std::int64_t cell_bytes;
  std::optional<DType> cell;  ///< If a cell is just a float.
  Run load;                   ///< Values to cells.
  Run store;                  ///< Cells to values.
  Run merge;                  ///< Cells into cells.
  void (*clear)(std::byte* cells, std::int64_t count);
  // The rest go in order, but may regroup a run of updates on one cell where the rule allows that.
  void (*apply_rows)(const Rows&, const RowMove* moves, std::int64_t count);
  void (*apply_slices)(const Slices&, const Prefetch&);
  /// These check the indices as they go, and are false at the first bad one.
  bool (*apply_by_int32)(const Block&, const Prefetch&);
  bool (*apply_by_int64)(const Block&, const Prefetch&);

  /// This takes int32 destinations that are known to be good.
  bool (*apply_unchecked)(const Block&, const Prefetch&);

  template <class Offset>
  auto for_destinations() const {
    return sizeof(Offset) == 4 ? apply_unchecked : apply_by_int64;
  }
  template <class Offset>
  void apply(std::byte* cells, const Offset* at, const std::byte* values, std::int64_t count,
             const Prefetch& ahead) const {
    for_destinations<Offset>()({.cells = cells, .indices = at, .values = values, .width = count},
                               ahead);
  }
};

enum class Arithmetic : std::uint8_t {
  plain,      ///< That of the plain loop.
  unbounded,  ///< It rounds as that does, but a product's exponent has no limit.
  wide,       ///< It keeps the error bounds at any length.
};

const ScatterKernels& scatter_kernels(Isa isa, ops::Rule rule, DType type, Arithmetic arithmetic);

}  // namespace upsweep::cpu::simd

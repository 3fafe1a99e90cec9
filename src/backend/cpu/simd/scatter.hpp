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
  /// The next batch's indices and updates, and the bytes of each.
  std::array<std::uintptr_t, 2> starts{};
  std::array<std::int64_t, 2> element_bytes{};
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
  std::byte* output;          ///< Its rows are prefetched too.
  std::int64_t pitch;
  std::int64_t width;
  std::int64_t element_bytes;
  std::int64_t lead;    ///< The move that lies this far on is prefetched,
  const RowMove* last;  ///< or else this one.
  Convert widen;        ///< Turns a row of updates into values in `buffer`, unless it is null.
  std::byte* buffer;
  std::byte* cells;
  std::int64_t cell_pitch;  ///< 0 where all the moves have one destination.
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
  // These two go in order.
  void (*apply_rows)(const Rows&, const RowMove* moves, std::int64_t count);
  void (*apply)(std::byte* cells, const std::int64_t* at, const std::byte* values,
                std::int64_t count, const Prefetch&);
};

enum class Arithmetic : std::uint8_t {
  plain,      ///< That of the plain loop.
  unbounded,  ///< It rounds as that does, but a product's exponent has no limit.
  wide,       ///< It keeps the error bounds at any length.
};

const ScatterKernels& scatter_kernels(Isa isa, ops::Rule rule, DType type, Arithmetic arithmetic);

}  // namespace upsweep::cpu::simd

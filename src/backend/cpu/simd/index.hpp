#pragma once

// Kernels that read a scatter's indices.

#include <cstdint>

#include "backend/cpu/simd/kernels.hpp"

namespace upsweep::cpu::simd {

/// Destination `i` is `base + pattern[i] + stride * index[i]`, in arithmetic that wraps.
template <class Offset>
struct Addressing {
  Offset extent;
  Offset stride;
  Offset base;
  const Offset* pattern;
};

/// Tuple `i` leads to `base + stride * flat`, where `flat` counts in row-major order.
struct TupleAddressing {
  const std::int64_t* extents;
  std::int64_t rank;
  std::int64_t stride;
  std::int64_t base;
};

/// These read exactly `count` indices, or tuples of them.
struct IndexKernels {
  /// False if an index is out of range.
  bool (*locate)(std::int64_t* destinations, const void* indices, std::int64_t count,
                 const Addressing<std::int64_t>&);
  /// The same in twice the lanes, for data of under 2^31 elements.
  bool (*locate_narrow)(std::int32_t* destinations, const void* indices, std::int64_t count,
                        const Addressing<std::int32_t>&);
  bool (*locate_tuples)(std::int64_t* destinations, const void* indices, std::int64_t count,
                        const TupleAddressing&);
  /// Counts `width` up from each start.
  void (*spread)(std::int64_t* to, const std::int64_t* starts, std::int64_t count,
                 std::int64_t width);
  bool (*in_range)(const void* indices, std::int64_t count, std::int64_t extent);
  bool (*all_equal)(const void* indices, std::int64_t count);
  /// How many pairs are equal and lie less than `window` apart. It is `count` if an index is
  /// negative, since two different ones may then mean one place.
  std::int64_t (*count_repeats)(const void* indices, std::int64_t count, std::int64_t window);
};

const IndexKernels& index_kernels(Isa isa, DType index_type);

}  // namespace upsweep::cpu::simd

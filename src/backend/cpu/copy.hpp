#pragma once

#include <cstddef>
#include <cstdint>

namespace upsweep::cpu {

/// Its strides count elements.
struct CopyAxis {
  std::int64_t extent = 1;
  std::int64_t from = 0;
  std::int64_t to = 0;
};

/// Copies exactly `down.extent` rows of `across.extent` elements.
using CopyTile = void (*)(std::byte* to, const std::byte* from, CopyAxis down, CopyAxis across);

CopyTile tile_copier(std::int64_t element_bytes);

}  // namespace upsweep::cpu

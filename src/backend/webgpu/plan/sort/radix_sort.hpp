#pragma once

// A stable LSD radix sort of updates by destination, as (key, payload) pairs.

#include <optional>

#include "backend/webgpu/plan/scatter/tile.hpp"

namespace upsweep::plan {

/// How the updates of a tile become pairs; see shaders/sort/radix_sort_keys.wgsl.
struct Keys {
  /// A pair stands for a row of updates.
  bool by_rows = false;
  /// The payload is the update itself, and otherwise its position.
  bool inline_values = true;
  /// A key is a destination over `unit`, plus `offset`.
  std::int64_t unit = 1;
  std::int64_t offset = 0;
  /// The key of an update that goes nowhere.
  std::int64_t nowhere = 0;
};

/// A dispatch whose shader has `pair_at`, for each update or row of the tile.
DispatchBuilder listing_dispatch(const ScatterTile& tile, const Keys& keys,
                                 std::string_view kernel);

inline constexpr std::int64_t digit_bits = 8;

/// The bits of a key that decide the order.
struct KeyBits {
  std::int64_t first_bit;
  std::int64_t bits;
  /// For a single digit: 256 words that get the position of each value's first pair.
  std::optional<BufferRef> starts{};
};

void emit_pairs(const ScatterTile& tile, const Keys& keys, const KeyBits& order,
                const BufferRef& to);

}  // namespace upsweep::plan

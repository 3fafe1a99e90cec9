#include <algorithm>
#include <cstring>

#include "backend/cpu/simd/kernels.hpp"
#include "core/arithmetic.hpp"
#include "core/types.hpp"

namespace upsweep::cpu::simd {
namespace {

/// A reversed scan is the mirror image of a forward one: its first row is in the top lanes.
template <class Index>
Packing make_packing(std::int64_t lanes, std::int64_t width, bool reverse) {
  const auto mirror = [&](std::int64_t at, std::int64_t count) {
    return reverse ? count - 1 - at : at;
  };
  Packing packing{};
  const std::int64_t rows = bit_floor(lanes / width);
  packing.steps = static_cast<int>(bit_width(rows) - 1);
  for (int height = 0; height < std::ssize(packing.step_at); ++height) {
    packing.step_at[height] = static_cast<std::uint8_t>(height % packing.steps);
  }
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    const auto set = [&](Packing::Lanes& table, std::int64_t value) {
      const auto index = static_cast<Index>(value);
      std::memcpy(table.bytes + lane * sizeof(Index), &index, sizeof(Index));
    };
    const std::int64_t rank = mirror(lane, lanes);
    // Lanes past the last row do as those of the first rows do, and nothing reads them.
    const std::int64_t row = rank / width % rows;
    const auto in_row = [&](std::int64_t other) {
      return mirror(other * width + rank % width, lanes);
    };
    set(packing.rank, rank);
    for (int step = 0; step < packing.steps; ++step) {
      const std::int64_t block = std::int64_t{1} << step;
      set(packing.later[step], (row & block) != 0 ? -1 : 0);
      set(packing.left[step], in_row((row & -2 * block) + block - 1));
      set(packing.partner[step], in_row(row ^ block));
    }
    set(packing.last_row, in_row(rows - 1));
    set(packing.spread, mirror(rank % width, width));
    const std::int64_t opposite = lanes - 1 - rank;
    set(packing.flipped,
        mirror(std::min(lanes, opposite - 2 * (opposite % width) + width) - 1, lanes));
  }
  return packing;
}

template <class Index, std::int64_t lanes>
const Packing& cached(std::int64_t width, bool reverse) {
  // For each width, forward and then reversed.
  static const auto packings = [] {
    std::array<Packing, lanes> all{};
    for (std::int64_t i = 0; i < lanes; ++i) all[i] = make_packing<Index>(lanes, 1 + i / 2, i % 2);
    return all;
  }();
  return packings[2 * (width - 1) + (reverse ? 1 : 0)];
}

template <class Index>
const Packing& cached_for(std::int64_t lanes, std::int64_t width, bool reverse) {
  constexpr std::int64_t least = 16 / sizeof(Index);
  if (lanes == least) return cached<Index, least>(width, reverse);
  return lanes == 2 * least ? cached<Index, 2 * least>(width, reverse)
                            : cached<Index, 4 * least>(width, reverse);
}

}  // namespace

const Packing& packing_for(const Lanes& lanes, std::int64_t width, bool reverse) {
  return size_of(lanes.lane) == 4 ? cached_for<std::int32_t>(lanes.lanes, width, reverse)
                                  : cached_for<std::int64_t>(lanes.lanes, width, reverse);
}

}  // namespace upsweep::cpu::simd

#include "backend/cuda/common/tile.hpp"

#include <algorithm>
#include <numeric>

namespace upsweep::cuda {
namespace {

/// More items would not fit in a thread's registers.
constexpr std::int64_t most_items = 32;
/// A look-back's radix is a tile's chunks, up to a warp. A smaller one would make its tree deep.
constexpr std::int64_t least_chunks = 8;

std::int64_t strip_columns(std::int64_t inner, const TileTuning& tuning,
                           std::int64_t element_bytes) {
  // A row that starts anywhere in a sector wastes less of it on a wider strip.
  const std::int64_t bytes =
      bit_floor(tuning.strip_bytes) * (inner * element_bytes % 32 == 0 ? 1 : 2);
  const std::int64_t most =
      std::clamp<std::int64_t>(bytes / element_bytes, 2, 2 * tuning.threads / least_chunks);
  const std::int64_t strips = ceil_div(inner, most);
  // Each width is a kernel of its own, so strips are evened out only where a last, narrow one would
  // leave many threads idle.
  if (strips > 8) return most;
  const std::int64_t vector = std::gcd(vector_size(element_bytes, 16, inner), most);
  return round_up(ceil_div(inner, strips), vector);
}

}  // namespace

bool is_small(const Layout& layout, const TileTuning& tuning, std::int64_t element_bytes) {
  return layout.outer * layout.length * layout.inner * element_bytes <= tuning.small_bytes;
}

std::string Access::name() const {
  return fmt::format("Access<{}, Staging({}), {}>", element, fmt::underlying(staging), vector);
}

std::int64_t Tile::items_for(const Layout& layout, const TileTuning& tuning,
                             std::int64_t element_bytes) {
  const bool halves = layout.inner == 1 && is_small(layout, tuning, element_bytes);
  return std::clamp<std::int64_t>(bit_floor(tuning.thread_bytes / element_bytes), leaf_size,
                                  most_items / (halves ? 2 : 1));
}

Tile Tile::for_tree(const Layout& layout, const TileTuning& tuning, std::int64_t element_bytes,
                    std::int64_t items) {
  Tile tile{layout};
  tile.columns = strip_columns(layout.inner, tuning, element_bytes);
  tile.items = std::min(items, bit_ceil(layout.length));
  const std::int64_t needed = bit_ceil(ceil_div(layout.length, tile.items));
  // Narrower strips may reach the sequences' ends, which saves a pass or a look-back.
  const std::int64_t narrow = tuning.threads / needed;
  if (is_small(layout, tuning, element_bytes) && narrow < tile.columns &&
      narrow * element_bytes >= 32) {
    tile.columns = narrow;
  }
  std::int64_t all_chunks =
      std::max(least_chunks, bit_floor(tuning.threads * 5 / 4 / tile.columns));
  // More chunks make the tree above the tiles shallower.
  while (all_chunks < std::min<std::int64_t>(needed, warp_size) &&
         2 * all_chunks * tile.columns <= tuning.column_threads) {
    all_chunks *= 2;
  }
  tile.chunks = std::min(all_chunks, needed);
  tile.slabs = all_chunks / tile.chunks;
  // Only a tile of one slab can be copied as a span, which odd rows need.
  const bool is_odd = layout.inner > 1 && layout.inner * element_bytes % 8 != 0;
  if (is_odd && tile.columns == layout.inner && tile.chunks * tile.columns >= 2 * warp_size)
    tile.slabs = 1;
  // Threads that short sequences leave over take more columns, where there are no more slabs.
  while (tile.slabs >= 2 * layout.outer && 2 * tile.columns <= layout.inner) {
    tile.slabs /= 2;
    tile.columns *= 2;
  }
  tile.resident_threads = tuning.resident_threads;
  return tile;
}

Tile Tile::for_loop(const Layout& layout, const TileTuning& tuning, std::int64_t element_bytes,
                    std::int64_t multiprocessors) {
  Tile tile = for_tree(layout, tuning, element_bytes, items_for(layout, tuning, element_bytes));
  // Only one thread of each sequence computes, so a block takes more sequences, and less of each,
  // while there are blocks enough.
  while (tile.chunks > 2 && tile.slabs < layout.outer &&
         tile.blocks_across() >= 8 * multiprocessors) {
    tile.chunks /= 2;
    tile.slabs *= 2;
  }
  return tile;
}

std::string Tile::name() const {
  const std::int64_t block = round_up(threads(), warp_size);
  std::int64_t blocks = std::clamp<std::int64_t>(resident_threads / block, 1, 16);
  // One more block is worth a few registers, while that leaves each thread 56 of them.
  if (blocks < 4 && (blocks + 1) * block * 56 <= 64 * KiB) ++blocks;
  return fmt::format("Tile<{}, {}, {}, {}, {}>", items, chunks, slabs, columns, blocks);
}

std::int64_t Tile::tiles() const {
  return std::max<std::int64_t>(ceil_div(layout.length, items * chunks), 1);
}

std::int64_t Tile::blocks_across() const {
  return ceil_div(layout.outer, slabs) * ceil_div(layout.inner, columns);
}

Arguments Tile::extents(std::int64_t blocks_along) const {
  return {
      layout.outer,   layout.length, layout.inner, blocks_along, ceil_div(layout.inner, columns),
      blocks_across()};
}

Access Tile::by_rows(std::string element, std::int64_t element_bytes,
                     std::int64_t alignment) const {
  const std::int64_t run = columns == 1 ? layout.length : std::gcd(layout.inner, columns);
  return {std::move(element), element_bytes, Staging::rows,
          vector_size(element_bytes, alignment, std::gcd(run, items))};
}

Access Tile::access(std::string element, std::int64_t element_bytes, std::int64_t alignment,
                    const TileTuning& tuning) const {
  Access rows = by_rows(element, element_bytes, alignment);
  const std::int64_t vector_bytes = rows.vector * element_bytes;
  const std::int64_t row_bytes = columns * element_bytes;
  if (columns == 1) return rows;
  if (vector_bytes < 16 && columns == layout.inner && slabs == 1 && items * row_bytes % 16 == 0) {
    return {std::move(element), element_bytes, Staging::span, 1};
  }
  constexpr std::int64_t sector_bytes = 32;
  if (vector_bytes <= tuning.direct_bytes && row_bytes >= sector_bytes) {
    return {std::move(element), element_bytes, Staging::none, 1};
  }
  return rows;
}

std::int64_t Tile::stage_bytes(const Access& access) const {
  return cuda::stage_bytes(access.staging, int(slabs * chunks),
                           chunk_pitch(int(access.element_bytes), int(items), int(columns)));
}

}  // namespace upsweep::cuda

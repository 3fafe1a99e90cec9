#include "backend/webgpu/plan/common/block_tree.hpp"

#include <algorithm>

namespace upsweep::plan {
namespace {

constexpr std::int64_t thread_granule = 64;

}  // namespace

TileShape TileShape::contiguous(const TileWork& work, std::int64_t threads,
                                std::int64_t most_threads) {
  if (work.rows <= threads)
    return {work, threads, work.rows, 1, std::min(work.vectors, threads / work.rows)};
  if (work.rows <= most_threads) return {work, bit_ceil(work.rows), work.rows};
  return {work, threads, threads};
}

TileShape TileShape::strided(const TileWork& work, std::int64_t threads, std::int64_t line) {
  // A few vectors past one line are cheaper in its tile than in one of their own.
  const std::int64_t columns =
      work.vectors < 2 * line && work.vectors <= threads / 4 ? work.vectors : line;
  if (work.rows * columns > threads) return {work, threads, bit_floor(threads / columns), columns};
  // Short sequences leave threads over for more columns.
  const std::int64_t widest = std::max(columns, threads / work.rows / line * line);
  return {work, threads, work.rows, std::min(work.vectors, widest)};
}

TileShape TileShape::trimmed() const {
  TileShape shape = *this;
  shape.threads = std::min(threads, round_up(thread_rows * columns * slabs, thread_granule));
  return shape;
}

void TileShape::apply(DispatchBuilder& dispatch, std::int64_t cells, bool is_minor) const {
  // The shader divides by its sizes, which is slow unless they are constants. Only a few values are
  // made so, or there would be a shader for every shape.
  const bool specializes = !is_minor || tiles() > 1;
  const auto is_power = [&](std::int64_t size) { return specializes && size == bit_floor(size); };
  dispatch.define("items", items)
      .define("item_bits", bit_width(items - 1))
      .define("rare_steps", rare_steps(width))
      .define("cells", cells)
      .define("tree_levels", tree_levels(specializes ? thread_rows : threads))
      .param("thread_rows", thread_rows, is_power(thread_rows))
      .param("columns", columns, is_power(columns) || tiles() > 1)
      .param("slabs", slabs, is_power(slabs) && (slabs == 1 || is_power(thread_rows)))
      .param("chains", chains());
}

std::int64_t items_for(std::int64_t length, std::int64_t most, std::int64_t least) {
  std::int64_t items = most;
  while (items > least && round_up(length, items) > length + length / 7) items /= 2;
  return items;
}

}  // namespace upsweep::plan

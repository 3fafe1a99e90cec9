#include "backend/webgpu/plan/sort/radix_sort.hpp"

#include <algorithm>

#include "backend/webgpu/plan/scatter/index.hpp"

namespace upsweep::plan {

DispatchBuilder listing_dispatch(const ScatterTile& tile, const Keys& keys,
                                 std::string_view kernel) {
  DispatchBuilder made = tile.dispatch(kernel, tile.box.size() - (keys.by_rows ? 1 : 0));
  return made.include("sort/radix_sort_keys")
      .define("inline_values", keys.inline_values)
      .define("by_rows", keys.by_rows)
      .param("key_unit", keys.unit)
      .param("key_offset", keys.offset)
      .param("nowhere", keys.nowhere);
}

void emit_pairs(const ScatterTile& tile, const Keys& keys, const KeyBits& order,
                const BufferRef& to) {
  constexpr std::int64_t threads = 256;
  constexpr std::int64_t rounds = 8;  // A tile then fills the memory that held its ballots.
  Builder& builder = tile.job.builder;
  const std::int64_t count = volume(tile.box) / (keys.by_rows ? tile.box.back().extent : 1);
  const std::int64_t tiles = ceil_div(count, threads * rounds);
  const std::int64_t passes = ceil_div(order.bits, digit_bits);
  const std::int64_t pass_bits = ceil_div(order.bits, passes);
  const bool few_tiles = tiles <= builder.tuning.scatter.few_tiles;
  // A span's counts are stored by digit, at a scattered access each, while a tile's are stored
  // together. So spans are as long as leaves enough of them to fill the device.
  const std::int64_t span =
      few_tiles
          ? 1
          : std::clamp<std::int64_t>(tiles / (2 * builder.tuning.common.resident_groups), 1, 16);
  const std::int64_t spans = ceil_div(tiles, span);
  const Buffer counts = builder.scratch("digit counts", (4 << pass_bits) * (spans + 1 + tiles));

  const auto after = [&](std::int64_t done) {
    return (passes - done) % 2 == 0 ? to : builder.scratch("more pairs", count, 8);
  };
  // In the first pass, counting and placing each make the pairs from the indices, to save storing
  // them. They are stored for rows, whose indices lie far apart, and where they are too few to
  // repay compiling a larger shader.
  const bool stores = keys.by_rows || few_tiles;

  for (std::int64_t pass = 0; pass < passes; ++pass) {
    const auto reader = [&](std::string_view kernel, bool lists) {
      if (lists) return listing_dispatch(tile, keys, kernel);
      DispatchBuilder made = builder.dispatch(kernel, threads);
      return made.include("sort/radix_sort_stored")
          .tensor("pairs", after(pass), 1, BindingAccess::read)
          .param("count", count);
    };
    const auto launch = [&](DispatchBuilder& dispatch, BindingAccess access, std::int64_t groups) {
      dispatch.define("rounds", rounds)
          .array("counts", counts, "u32", access)
          .param("tiles", tiles)
          .param("span", span)
          .param("spans", spans)
          .param("shift", order.first_bit + pass * pass_bits)
          .param("digit_mask", (1 << pass_bits) - 1)
          .launch(groups);
    };

    DispatchBuilder counting = reader("sort/radix_sort_count", pass == 0);
    if (pass == 0 && stores)
      counting.define("stores", true).tensor("listed", after(0), 1, BindingAccess::write);
    if (pass == 0) check_indices_in(tile, counting);
    launch(counting, BindingAccess::write, spans);

    DispatchBuilder offsets = builder.dispatch("sort/radix_sort_offsets", threads);
    if (!few_tiles) launch(offsets, BindingAccess::write, 1 << pass_bits);

    DispatchBuilder placing = reader("sort/radix_sort_place", pass == 0 && !stores);
    if (order.starts) placing.tensor("starts", *order.starts, 1, BindingAccess::write);
    placing.tensor("sorted", after(pass + 1), 1, BindingAccess::write)
        .define("notes_starts", order.starts.has_value())
        .define("few_tiles", few_tiles);
    launch(placing, BindingAccess::read, tiles);
  }
}

}  // namespace upsweep::plan

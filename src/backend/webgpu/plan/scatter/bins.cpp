// The route for data of many windows: one pass of the sort bins the updates by window, and the
// table then reads each of them once.

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "backend/webgpu/plan/common/scratch_arena.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"
#include "backend/webgpu/plan/scatter/table.hpp"
#include "backend/webgpu/plan/sort/radix_sort.hpp"
#include "backend/webgpu/plan/util/copy.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

constexpr std::int64_t digits = 1 << digit_bits;
/// With the table's own, these fill the eight bindings that every device has.
constexpr std::size_t most_sources = 4;

/// Pieces of binned updates that one dispatch reads; see shaders/scatter/bins.wgsl.
struct Sources {
  Buffer starts;
  std::vector<Buffer> pairs{};
  std::vector<Row> pieces{};
  std::int64_t count = 0;
};

/// The destinations in a bin and in a window, both powers of two. A window's bins are accumulated
/// one after another, so only a bin must fit the cache.
struct Sizes {
  explicit Sizes(const ScatterJob& job) {
    const ScatterTuning& tuning = job.builder.tuning.scatter;
    const std::int64_t room = bit_floor(Table::room(job));
    const auto grown = [&](std::int64_t size, std::int64_t most, std::int64_t parts) {
      while (size < std::min(most, room) && job.slab() > parts * size) size *= 2;
      return size;
    };
    // Keys must fit a word.
    bin = grown(std::min(room, bit_floor(tuning.bin_size)), 4 * GiB / digits, digits - 2);
    const std::int64_t at_once = std::min<std::int64_t>(
        job.slab_updates(), std::int64_t{most_sources} * job.builder.target.chunk_bytes() / 8);
    window = grown(bin, 16 * bin,
                   job.picks_route() ? 2 * tuning.table_passes : at_once / tuning.window_updates);
  }

  /// One digit is for updates that go nowhere, and a region may start inside a window.
  std::int64_t region() const { return ((digits - 1) * bin / window - 1) * window; }

  std::int64_t bin;
  std::int64_t window;
};

std::vector<Sources> emit_binning(const ScatterJob& job, const Box& region, const Keys& keys,
                                  std::int64_t bin) {
  Builder& builder = job.builder;
  ScratchArena arena(builder, "pairs", 8);
  std::vector<Sources> all;
  std::int64_t earlier = 0;
  const std::vector<Box> pieces = pieces_for(job, region, builder.target.chunk_bytes() / 8);
  std::size_t left = pieces.size();
  for (const Box& box : pieces) {
    // The last sources are the full ones, since their updates need no list of winners.
    if (left-- % most_sources == 0 || all.empty()) {
      all.push_back(
          {builder.scratch(fmt::format("bin starts {}", all.size()), 4 * digits * most_sources)});
    }
    Sources& sources = all.back();
    const BufferRef pairs = arena.take(volume(box));
    emit_pairs({job, box, region, {}}, keys,
               {bit_width(bin - 1), bit_width(keys.nowhere / bin),
                BufferRef{sources.starts, digits * std::ssize(sources.pairs)}},
               pairs);
    sources.pairs.push_back(pairs.buffer);
    sources.pieces.push_back({pairs.base, earlier});
    sources.count += volume(box);
    earlier += volume(box);
  }
  return all;
}

DispatchBuilder& bind(DispatchBuilder& dispatch, const Sources& sources) {
  for (std::size_t s = 0; s < most_sources; ++s) {
    dispatch.array(fmt::format("pairs{}", s), sources.pairs[s % sources.pairs.size()], "vec2u",
                   BindingAccess::read);
  }
  return dispatch.define("binned", true)
      .table("pieces", sources.pieces, most_sources)
      .param("sources", std::ssize(sources.pairs));
}

/// The updates of one window, `first` keys into the region.
struct Window {
  const ScatterJob& job;
  const Table& table;
  const Sizes& sizes;
  std::span<const Sources> all;
  std::int64_t first;

  void accumulate() const {
    for (const std::string& quantity : quantities_for(job)) {
      for (const Sources& sources : all) {
        DispatchBuilder dispatch = job.builder.dispatch("scatter/table");
        job.accumulator.apply(dispatch, 1, job.builder.target);
        launch(table.accumulate(dispatch, quantity, sizes.window), sources);
      }
    }
  }

  void finalize(const CarryInOut& carry, const Range& destinations) const {
    if (!job.accumulator.replaces())
      return table.finalize(carry, destinations, [](DispatchBuilder&) {});
    // Finalizing can bind only the last sources, so the others first list their updates that won.
    const Buffer winners = job.builder.scratch("winners", all.size() > 1 ? 4 * sizes.window : 4);
    for (const Sources& sources : all.first(all.size() - 1)) {
      launch(job.builder.dispatch("scatter/bins_winners")
                 .define("loads", job.builder.tuning.scatter.accumulate_loads)
                 .array("table", table.words(), "u32", BindingAccess::read)
                 .array("winners", winners, "u32", BindingAccess::write)
                 .param("window", sizes.window),
             sources);
    }
    table.finalize(carry, destinations, [&](DispatchBuilder& dispatch) {
      bind(dispatch, all.back()).array("winners", winners, "u32", BindingAccess::read);
    });
  }

  void launch(DispatchBuilder& dispatch, const Sources& sources) const {
    // Where the device picks the route, a window has many bins, to save dispatches. The workgroups
    // then stay on one bin together only if all of them are resident.
    const std::int64_t resident = job.builder.tuning.common.resident_groups;
    const std::int64_t groups = std::min(ceil_div(sources.count, 256 * 8),
                                         job.picks_route() ? ceil_div(resident, 2) : 2 * resident);
    bind(dispatch, sources)
        .array("starts", sources.starts, "u32", BindingAccess::read)
        .param("first_bin", first / sizes.bin)
        .param("end_bin", (first + sizes.window) / sizes.bin)
        .launch(round_up(groups, std::ssize(sources.pairs)));
  }
};

}  // namespace

std::int64_t unbinned_window(const ScatterJob& job) {
  return std::min(Table::room(job), job.builder.tuning.scatter.bins_from);
}

bool can_bin(const ScatterJob& job) {
  // Each slab has dispatches of its own, so many small ones would make a vast plan.
  if (job.slab() <= unbinned_window(job) && job.problem.data.element_count() / job.slab() > 256)
    return false;
  // A pair has one word for its update, and the table one for a position.
  return can_accumulate(job) && bytes_of(job.problem.type) <= 4 &&
         job.slab_updates() < std::int64_t{UINT32_MAX};
}

void emit_bins(const ScatterJob& job) {
  Builder& builder = job.builder;
  const Sizes sizes(job);
  const Table table(job, sizes.window);
  const Role source = job.reaches_every_sequence() ? Role::input : Role::output;
  if (source == Role::output) copy_input(builder);

  for (const Box& region : regions_of(job, sizes.region())) {
    // Windows are aligned in the whole of data, so that none straddles two buffers.
    const std::int64_t start = job.data_position(region);
    const Range keys{start % sizes.window, volume(region)};
    const std::vector<Sources> all = emit_binning(
        job, region, {.offset = keys.begin, .nowhere = round_up(keys.end(), sizes.window)},
        sizes.bin);
    for (std::int64_t first = 0; first < keys.end() && !all.empty(); first += sizes.window) {
      const Window window{job, table, sizes, all, first};
      const std::int64_t at = start - keys.begin + first;
      window.accumulate();
      window.finalize({{CarryRef::Kind::elements, builder.at(source, at)},
                       {CarryRef::Kind::elements, builder.at(Role::output, at)}},
                      overlap({keys.begin - first, keys.extent}, {0, sizes.window}));
    }
  }
}

}  // namespace upsweep::plan

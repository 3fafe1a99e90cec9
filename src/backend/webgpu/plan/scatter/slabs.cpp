// The route for many slabs: a workgroup owns a bin of destinations, and accumulates their updates
// in its own memory. Slabs that are larger than a bin first have their updates sorted by bin.

#include <algorithm>

#include "backend/webgpu/plan/common/scratch_arena.hpp"
#include "backend/webgpu/plan/scatter/index.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"
#include "backend/webgpu/plan/scatter/table.hpp"
#include "backend/webgpu/plan/sort/radix_sort.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

std::int64_t planes(const ScatterJob& job) { return job.accumulator.rounds ? 4 : 1; }

/// The bits that tell a slab's bins apart. It may start inside a bin, and updates that go nowhere
/// have a bin of their own.
std::int64_t sorted_bits(const ScatterJob& job, std::int64_t slots) {
  return bit_width(ceil_div(job.slab(), slots) + 1);
}

/// A power of two. Bins grow past the best size only to save the sort, or a second pass of it.
std::int64_t bin_slots(const ScatterJob& job) {
  const ScatterTuning& tuning = job.builder.tuning.scatter;
  const auto slots_in = [&](std::int64_t wanted) {
    const std::int64_t bytes = std::min(wanted, job.builder.target.limits.workgroup_bytes);
    return bit_floor(std::max<std::int64_t>(4, bytes / 4 / planes(job)));
  };
  const std::int64_t most = slots_in(tuning.most_bin_bytes);
  std::int64_t slots = std::min(
      most, slots_in(job.accumulator.rounds ? tuning.sum_bin_bytes : tuning.slab_bin_bytes));
  if (job.slab() <= most) return std::max(slots, bit_ceil(job.slab()));
  while (slots < most && sorted_bits(job, slots) > digit_bits) slots *= 2;
  return slots;
}

/// A core has room for only a few large bins, so each needs more threads to keep the core busy.
std::int64_t bin_threads(const ScatterJob& job) {
  const std::int64_t thread_slots = job.accumulator.rounds ? 4 : 8;
  return job.builder.threads(std::max<std::int64_t>(256, bin_slots(job) / thread_slots));
}

bool needs_sorting(const ScatterJob& job) { return job.slab() > bin_slots(job); }

/// One buffer's worth. Each piece of updates launches all the bins of its window.
std::int64_t most_updates(const ScatterJob& job) {
  return job.builder.target.chunk_bytes() / (needs_sorting(job) ? 8 : job.index_bytes());
}

/// Completes and launches a dispatch of scatter/slabs that has its pairs.
void launch_bins(DispatchBuilder& dispatch, const ScatterTile& tile, std::int64_t bin_size,
                 std::int64_t width) {
  const ScatterJob& job = tile.job;
  const std::int64_t window = volume(tile.window);
  tile.carry.apply(dispatch, width);
  dispatch.with_threads(bin_threads(job))
      .define("slots", bin_slots(job))
      .define("planes", planes(job))
      .define("quantities", quantities_for(job))
      .define("loads", job.builder.tuning.scatter.accumulate_loads)
      .define("sorted", needs_sorting(job))
      .param("bin_size", bin_size)
      .param("window", window)
      .param("in_place", tile.carry.in.ref.buffer == tile.carry.out.ref.buffer)
      .launch(ceil_div(window, bin_size));
}

std::int64_t write_width(const ScatterTile& tile, std::int64_t bin_size) {
  return vector_width(
      bytes_of(tile.job.problem.type), 4,
      {tile.carry.in.ref.base, tile.carry.out.ref.base, volume(tile.window), bin_size});
}

void emit_whole_slabs(const ScatterTile& tile) {
  const ScatterJob& job = tile.job;
  const bool many = job.problem.axis > 0;
  const Range own = many ? tile.box[0] : Range{0, 1};
  const Range all = many ? tile.window[0] : Range{0, 1};
  const std::int64_t slab = volume(tile.window) / all.extent;
  const Tuning& tuning = job.builder.tuning;
  std::int64_t bin_slabs =
      std::clamp<std::int64_t>(std::min(tuning.scatter.slab_bin_updates / job.slab_updates(),
                                        all.extent / tuning.common.resident_groups),
                               1, bin_slots(job) / slab);
  if (bin_slabs > 4) bin_slabs -= bin_slabs % 4;  // Keeps bins in whole vectors.
  const std::int64_t bin_size = bin_slabs * slab;
  const std::int64_t width = write_width(tile, bin_size);

  DispatchBuilder dispatch = listing_dispatch(tile, {.nowhere = UINT32_MAX}, "scatter/slabs");
  dispatch.define("width", width)
      .param("bin_slabs", bin_slabs)
      .param("first_slab", own.begin - all.begin)
      .param("slabs", own.extent);
  check_indices_in(tile, dispatch);
  launch_bins(dispatch, tile, bin_size, width);
}

void emit_sorted_bins(const ScatterTile& tile) {
  const ScatterJob& job = tile.job;
  Builder& builder = job.builder;
  const std::int64_t bin_size = bin_slots(job);
  const std::int64_t bins = ceil_div(volume(tile.window), bin_size);
  const std::int64_t bits = sorted_bits(job, bin_size);
  const std::int64_t sorted_bins = round_up(bins + 1, std::int64_t{1} << bits);
  // An arena gives the same buffer as a route by rows gets, so a plan with both needs only one.
  const BufferRef pairs = ScratchArena(builder, "pairs", 8).take(volume(tile.box));
  const Buffer bounds = builder.scratch("bin bounds", 4 * (sorted_bins + 1));
  emit_pairs(tile, {.nowhere = bins * bin_size}, {bit_width(bin_size - 1), bits}, pairs);

  const auto reader = [&](std::string_view kernel, BindingAccess access) {
    DispatchBuilder dispatch = builder.dispatch(kernel);
    return dispatch.include("sort/radix_sort_stored")
        .tensor("pairs", pairs, 1, BindingAccess::read)
        .array("bounds", bounds, "u32", access)
        .param("count", volume(tile.box))
        .param("bits", bits)
        .param("bins", sorted_bins);
  };
  reader("scatter/slabs_bounds", BindingAccess::write)
      .param("bin_size", bin_size)
      .launch_threads(sorted_bins + 1);
  DispatchBuilder dispatch = reader("scatter/slabs", BindingAccess::read);
  const std::int64_t width = write_width(tile, bin_size);
  job.accumulator.apply(dispatch, width, builder.target);
  launch_bins(dispatch.cancellable(), tile, bin_size, width);
}

}  // namespace

bool can_own_slabs(const ScatterJob& job) {
  // One workgroup may get all of a slab's updates, and must finish them long before a watchdog.
  constexpr std::int64_t most_slab_updates = 1 << 22;
  return can_accumulate(job) && bytes_of(job.problem.type) <= 4 && job.reaches_every_sequence() &&
         sorted_bits(job, bin_slots(job)) <= digit_bits && job.slab_updates() <= most_slab_updates;
}

bool has_enough_slabs(const ScatterJob& job) {
  const ScatterTuning& tuning = job.builder.tuning.scatter;
  const std::int64_t size = job.problem.size();
  const std::int64_t at_once = std::min(std::min(size, most_updates(job)) / job.slab_updates(),
                                        job.builder.chunk_elements(ops::Role::output) / job.slab());
  if (needs_sorting(job))
    return at_once >= tuning.sorted_slabs && size >= tuning.sorted_slab_updates;
  // A slab that straddles two buffers has the device to itself, and more slabs must make up for it.
  const std::int64_t wanted = (size > most_updates(job) ? 4 : 1) * tuning.whole_slabs;
  return at_once >= wanted || job.slab_updates() <= tuning.slab_bin_updates;
}

void emit_slabs(const ScatterJob& job) {
  if (job.checks_in_route()) clear(job.builder, {route_statuses(job)});
  const std::int64_t slabs = std::max<std::int64_t>(1, most_updates(job) / job.slab_updates());
  for_each_tile(
      job, {.destinations = slabs * job.slab(), .updates = most_updates(job), .fills_window = true},
      needs_sorting(job) ? emit_sorted_bins : emit_whole_slabs);
}

}  // namespace upsweep::plan

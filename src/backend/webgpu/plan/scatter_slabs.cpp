// The route for many slabs: a workgroup owns a bin of destinations, and tallies their updates in
// its own memory. Slabs that are larger than a bin first have their updates sorted by bin.

#include <algorithm>

#include "backend/webgpu/plan/scatter_pairs.hpp"
#include "backend/webgpu/plan/scatter_routes.hpp"
#include "backend/webgpu/plan/scatter_table.hpp"
#include "backend/webgpu/plan/shelf.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

std::int64_t planes(const ScatterJob& job) { return job.folder.rounds ? 4 : 1; }

/// A slab may start inside a bin, and updates that go nowhere have one of their own.
std::int64_t sorted_bits(const ScatterJob& job, std::int64_t slots) {
  return bit_width(ceil_div(job.slab(), slots) + 1);
}

/// A power of two. Bins grow past the best size only to save the sort, or a second pass of it.
std::int64_t bin_slots(const ScatterJob& job) {
  const Tuning& tuning = job.builder.tuning;
  const auto slots_in = [&](std::int64_t wanted) {
    const std::int64_t bytes = std::min(wanted, job.builder.target.limits.workgroup_bytes);
    return bit_floor(std::max<std::int64_t>(4, bytes / 4 / planes(job)));
  };
  const std::int64_t most = slots_in(tuning.most_bin_bytes);
  std::int64_t slots =
      std::min(most, slots_in(job.folder.rounds ? tuning.sum_bin_bytes : tuning.slab_bin_bytes));
  if (job.slab() <= most) return std::max(slots, bit_ceil(job.slab()));
  while (slots < most && sorted_bits(job, slots) > digit_bits) slots *= 2;
  return slots;
}

/// Few large bins fit a core, so each needs more threads to keep it busy.
std::int64_t bin_threads(const ScatterJob& job) {
  const std::int64_t thread_slots = job.folder.rounds ? 4 : 8;
  return job.builder.threads(std::max<std::int64_t>(256, bin_slots(job) / thread_slots));
}

bool needs_sorting(const ScatterJob& job) { return job.slab() > bin_slots(job); }

/// One buffer's worth. Each piece of updates launches all the bins of its window.
std::int64_t most_updates(const ScatterJob& job) {
  return job.builder.target.chunk_bytes() / (needs_sorting(job) ? 8 : job.index_bytes());
}

/// Completes and launches a step of scatter/slabs that has its pairs.
void launch_bins(Step& step, const Sites& sites, std::int64_t span, std::int64_t width) {
  const ScatterJob& job = sites.job;
  const std::int64_t window = volume(sites.window);
  sites.ends.apply(step, width);
  step.with_threads(bin_threads(job))
      .define("slots", bin_slots(job))
      .define("planes", planes(job))
      .define("tallies", tallies_for(job))
      .define("loads", job.builder.tuning.tally_loads)
      .define("sorted", needs_sorting(job))
      .param("span", span)
      .param("window", window)
      .param("origin_is_result", sites.ends.origin.place.buffer == sites.ends.result.place.buffer)
      .launch(ceil_div(window, span));
}

std::int64_t write_width(const Sites& sites, std::int64_t span) {
  return pack_width(
      bytes_of(sites.job.problem.type), 4,
      {sites.ends.origin.place.base, sites.ends.result.place.base, volume(sites.window), span});
}

void emit_whole_slabs(const Sites& sites) {
  const ScatterJob& job = sites.job;
  const bool many = job.problem.axis > 0;
  const Range own = many ? sites.box[0] : Range{0, 1};
  const Range all = many ? sites.window[0] : Range{0, 1};
  const std::int64_t slab = volume(sites.window) / all.extent;
  const Tuning& tuning = job.builder.tuning;
  std::int64_t bin_slabs = std::clamp<std::int64_t>(
      std::min(tuning.slab_bin_updates / job.slab_updates(), all.extent / tuning.resident_groups),
      1, bin_slots(job) / slab);
  if (bin_slabs > 4) bin_slabs -= bin_slabs % 4;  // Keeps bins in whole packs.
  const std::int64_t span = bin_slabs * slab;
  const std::int64_t width = write_width(sites, span);

  Step step = listing_step(sites, {.nowhere = UINT32_MAX}, "scatter/slabs");
  step.define("width", width)
      .param("bin_slabs", bin_slabs)
      .param("first_slab", own.begin - all.begin)
      .param("slabs", own.extent);
  lend_to_survey(sites, step);
  launch_bins(step, sites, span, width);
}

void emit_sorted_bins(const Sites& sites) {
  const ScatterJob& job = sites.job;
  Builder& builder = job.builder;
  const std::int64_t span = bin_slots(job);
  const std::int64_t bins = ceil_div(volume(sites.window), span);
  const std::int64_t bits = sorted_bits(job, span);
  const std::int64_t turns = round_up(bins + 1, std::int64_t{1} << bits);
  // From a shelf, to be the same buffer as the pairs of a route by rows.
  const Place pairs = Shelf(builder, "pairs", 8).take(volume(sites.box));
  const Buffer bounds = builder.scratch("bin bounds", 4 * (turns + 1));
  emit_pairs(sites, {.nowhere = bins * span}, {bit_width(span - 1), bits}, pairs);

  const auto reader = [&](std::string_view kernel, Access access) {
    Step step = builder.step(kernel);
    return step.include("sort/stored")
        .tensor("pairs", pairs, 1, Access::read)
        .array("bounds", bounds, "u32", access)
        .param("count", volume(sites.box))
        .param("bits", bits)
        .param("turns", turns);
  };
  reader("scatter/slab_bounds", Access::write).param("span", span).launch_threads(turns + 1);
  Step step = reader("scatter/slabs", Access::read);
  const std::int64_t width = write_width(sites, span);
  job.folder.apply(step, width, builder.target);
  launch_bins(step.cancellable(), sites, span, width);
}

}  // namespace

bool can_own_slabs(const ScatterJob& job) {
  // One workgroup may get all of a slab's updates, and must not be long about them.
  constexpr std::int64_t most_slab_updates = 1 << 22;
  return can_tally(job) && bytes_of(job.problem.type) <= 4 && job.reaches_every_lane() &&
         sorted_bits(job, bin_slots(job)) <= digit_bits && job.slab_updates() <= most_slab_updates;
}

bool has_enough_slabs(const ScatterJob& job) {
  const Tuning& tuning = job.builder.tuning;
  const std::int64_t size = job.problem.size();
  const std::int64_t at_once = std::min(std::min(size, most_updates(job)) / job.slab_updates(),
                                        job.builder.chunk_elements(ops::Role::output) / job.slab());
  if (needs_sorting(job))
    return at_once >= tuning.sorted_slabs && size >= tuning.sorted_slab_updates;
  // A slab that two buffers share has the device to itself, which takes more of the others to
  // repay.
  const std::int64_t wanted = (size > most_updates(job) ? 4 : 1) * tuning.whole_slabs;
  return at_once >= wanted || job.slab_updates() <= tuning.slab_bin_updates;
}

void emit_slabs(const ScatterJob& job) {
  if (job.survey.by_route) clear(job.builder, {route_reports(job)});
  const std::int64_t slabs = std::max<std::int64_t>(1, most_updates(job) / job.slab_updates());
  each_part(
      job, {.destinations = slabs * job.slab(), .updates = most_updates(job), .fills_window = true},
      needs_sorting(job) ? emit_sorted_bins : emit_whole_slabs);
}

}  // namespace upsweep::plan

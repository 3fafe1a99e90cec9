#include "backend/webgpu/plan/scatter/slab_bins.hpp"

#include <algorithm>

#include "backend/webgpu/plan/scatter/routes.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t least_threads = 256;
constexpr std::int64_t most_threads = 1024;
constexpr std::int64_t most_loads = 8;
/// One workgroup must finish its updates long before a watchdog, even if all go to one place.
constexpr std::int64_t most_atomic_updates = 1 << 22;
constexpr std::int64_t most_masked_steps = 4096;
/// A strip of a bin that filters is at most a cache line wide, and at least a sector.
constexpr std::int64_t widest_filtered_strip = 32;
constexpr std::int64_t narrowest_filtered_strip = 8;
/// With masks, a batch's values also pass through workgroup memory.
constexpr std::int64_t masked_value_bytes = 8 * KiB;

std::int64_t wanted_size(const ScatterJob& job, const SlabBins& bins) {
  const ScatterTuning& tuning = job.builder.tuning.scatter;
  if (job.accumulator.acc_words > 2) return ceil_div(tuning.wide_bin_slots, 2);
  return bins.masks || bins.planes > 1 ? tuning.wide_bin_slots : tuning.bin_slots;
}

/// The most destinations that workgroup memory and the threads' registers have room for.
std::int64_t most_size(const ScatterJob& job, const SlabBins& bins) {
  const std::int64_t bytes = std::min(job.builder.tuning.scatter.most_bin_bytes,
                                      job.builder.target.limits.workgroup_bytes) -
                             (bins.masks ? masked_value_bytes : 0);
  return std::min(bytes / 4 / bins.planes / table_granule * table_granule,
                  (bins.masks ? 8 : 16) * job.builder.threads(most_threads));
}

std::int64_t threads_for(const ScatterJob& job, std::int64_t work, std::int64_t each) {
  return job.builder.threads(
      std::clamp(bit_ceil(ceil_div(work, each)), least_threads, most_threads));
}

/// Chooses the threads and the batch of a bin that has its columns. Slabs share a bin only if one
/// batch takes them all.
void size_batch(const ScatterJob& job, std::int64_t most_slabs, SlabBins& bins) {
  const std::int64_t length = job.problem.length();
  // The more work each destination takes, the fewer a thread owns.
  const std::int64_t owned = bins.masks ? 2 : (job.accumulator.rounds ? 4 : 8);
  bins.threads = threads_for(job, most_slabs * bins.size(), owned);
  bins.pass_rows = bins.threads / bins.columns;
  std::int64_t loads = most_loads;
  std::int64_t mask_steps = INT32_MAX;
  if (bins.masks) {
    loads = std::min(loads, masked_value_bytes / job.accumulator.value_bytes / bins.threads);
    mask_steps = 32 * bins.planes;
  }
  if (length <= mask_steps)
    bins.slabs = std::clamp<std::int64_t>(bins.pass_rows * loads / length, 1, most_slabs);
  if (bins.slabs > 4) bins.slabs -= bins.slabs % 4;  // Keeps bins in whole vectors.
  if (bins.slabs == 1) {
    bins.pass_rows = std::min(bins.pass_rows, mask_steps);
    loads = std::min(loads, bit_floor(mask_steps / bins.pass_rows));
  }
  bins.loads = std::min(loads, bit_ceil(ceil_div(bins.slabs * length, bins.pass_rows)));
}

/// Bins that have every row of their slabs, and so read all the updates of their strip.
std::optional<SlabBins> whole_bins(const ScatterJob& job, SlabBins bins) {
  const ops::ScatterProblem& p = job.problem;
  const Tuning& tuning = job.builder.tuning;
  bins.rows = p.data[p.axis];
  // A strip fills a sector of the cache: with indices, or with data if that is the larger.
  const std::int64_t sector =
      bins.rows > p.length() ? 32 / std::min<std::int64_t>(bytes_of(p.type), 4) : 8;
  const std::int64_t least_columns = std::min(p.inner(), sector);
  if (bins.rows * least_columns > most_size(job, bins) && bins.masks) bins.planes = 1;
  if (bins.rows * least_columns > most_size(job, bins)) return {};

  const std::int64_t wanted = std::min(wanted_size(job, bins), most_size(job, bins));
  // A strip that is not aligned wastes a part of each sector, so narrow rows are kept whole.
  const bool is_narrow = p.inner() <= 64 && job.slab() <= most_size(job, bins);
  bins.columns = is_narrow ? p.inner()
                           : std::clamp(bit_floor(wanted / bins.rows), least_columns,
                                        std::min(p.inner(), least_threads));
  const std::int64_t resident = tuning.common.resident_groups;
  size_batch(job,
             std::max<std::int64_t>(1, std::min(2 * p.outer() / resident, wanted / bins.size())),
             bins);

  bins.steps = p.length();
  const std::int64_t most_steps =
      bins.masks ? most_masked_steps : most_atomic_updates / bins.columns;
  if (bins.slabs == 1 && !job.accumulator.exact &&
      p.length() * bins.columns > tuning.scatter.unchunked_updates) {
    const std::int64_t groups = p.outer() * ceil_div(p.inner(), bins.columns);
    // Chunks fill the device, as long as their totals take fewer bytes than their updates.
    const std::int64_t steps =
        std::max(ceil_div(p.length(), std::max<std::int64_t>(1, resident / groups)),
                 bins.rows * job.accumulator.acc_bytes() / 2);
    bins.steps = std::min({round_up(steps, bins.batch_rows()), most_steps, p.length()});
  }
  if (bins.steps > most_steps) return {};
  return bins;
}

/// Bins that each have a part of a slab's rows, and pick their updates out of all the slab's.
SlabBins filtering_bins(const ScatterJob& job, SlabBins bins, std::int64_t widest) {
  const ops::ScatterProblem& p = job.problem;
  const Tuning& tuning = job.builder.tuning;
  const std::int64_t strips = ceil_div(p.inner(), widest);
  bins.filters = true;
  bins.columns = std::min(p.inner(), round_up(ceil_div(p.inner(), strips), 4));
  // A granule has at least 32 elements, so that data moves in whole cache lines.
  bins.granule_bits = strips == 1 ? bit_width(31 / bins.columns) : 0;

  // A thread marks its rows in one word, and has up to four places in the list.
  const std::int64_t memory = job.builder.target.limits.workgroup_bytes;
  const std::int64_t most_marked =
      32 * job.builder.threads(memory >= 32 * KiB ? most_threads : least_threads);
  const std::int64_t chunks = ceil_div(
      p.length(), std::min(most_marked, ceil_div(tuning.scatter.filtered_updates, bins.columns)));
  bins.steps = ceil_div(p.length(), chunks);
  bins.threads = std::min(threads_for(job, bins.steps, 16), most_marked / 32);
  bins.pass_rows = bins.threads / bins.columns;

  const std::int64_t granules = ceil_div(p.data[p.axis], std::int64_t{1} << bins.granule_bits);
  const std::int64_t size =
      std::min(wanted_size(job, bins),
               (memory - 16 * bins.threads - 16) / 4 / bins.planes / table_granule * table_granule);
  const std::int64_t to_fit =
      ceil_div(granules, std::max<std::int64_t>(1, size / (bins.columns << bins.granule_bits)));
  // Each part reads all the indices again, so they fill only half of the device.
  const std::int64_t to_fill = tuning.common.resident_groups * least_threads / 2 / bins.threads /
                               (p.outer() * strips * chunks);
  bins.parts = std::max(bit_ceil(to_fit), bit_floor(std::min(granules, to_fill)));
  bins.rows = ceil_div(granules, bins.parts) << bins.granule_bits;

  // Most bins should need one batch, and one that gets a whole chunk should not need too many. If
  // it would, narrower strips share out a busy row. Once they cannot, batches grow instead.
  const std::int64_t usual = ceil_div(3 * bins.steps, 2 * bins.parts * bins.pass_rows);
  const std::int64_t least = ceil_div(bins.steps, tuning.scatter.filtered_batches * bins.pass_rows);
  const std::int64_t most = std::min(4 * bins.columns, most_loads);
  bins.loads = std::min(std::max(usual, least), most);
  if (least > std::min(usual, most) && bins.columns > narrowest_filtered_strip)
    return filtering_bins(job, bins, widest / 2);
  return bins;
}

}  // namespace

std::optional<SlabBins> slab_bins(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  if (job.accumulator.counts_items() || !job.reaches_every_sequence()) return {};
  SlabBins start{.masks = !can_accumulate(job), .planes = atomic_planes(job)};
  // A mask covers a whole sequence if four words can.
  if (start.masks) start.planes = p.length() <= 128 ? bit_ceil(ceil_div(p.length(), 32)) : 2;

  const bool can_filter = !start.masks && (p.tuples || p.inner() == 1);
  const bool is_tall =
      p.data[p.axis] * std::min<std::int64_t>(p.inner(), 32) > most_size(job, start);
  const std::optional<SlabBins> bins = can_filter && is_tall
                                           ? filtering_bins(job, start, widest_filtered_strip)
                                           : whole_bins(job, start);
  if (!bins) return {};
  const std::int64_t chunks = ceil_div(p.length(), bins->steps);
  const bool totals_fit =
      chunks <= combine_threads * combine_loads &&
      chunks * job.slab() <= job.builder.target.chunk_bytes() / job.accumulator.acc_bytes();
  return chunks == 1 || totals_fit ? bins : std::nullopt;
}

Capacity capacity_of(const ScatterJob& job, std::int64_t updates) {
  const std::int64_t slabs = std::max<std::int64_t>(1, updates / job.slab_updates());
  return {.destinations = slabs * job.slab(), .updates = updates, .fills_window = true};
}

DispatchBuilder& with_bins(DispatchBuilder& dispatch, const ScatterTile& tile, const SlabBins& bins,
                           std::int64_t aligned, bool chunked) {
  const ScatterJob& job = tile.job;
  const std::int64_t slots = round_up(bins.size(), table_granule);
  const std::int64_t bytes = bytes_of(job.problem.type);
  // Narrower vectors give more threads some destinations.
  const std::int64_t widest =
      std::clamp<std::int64_t>(bit_floor(slots / bins.threads), ceil_div(4, bytes), 4);
  const std::int64_t width = chunked
                                 ? 1
                                 : vector_width(bytes, widest,
                                                {tile.carry.in.ref.base, tile.carry.out.ref.base,
                                                 volume(tile.window), aligned});
  if (!chunked) tile.carry.apply(dispatch, width);
  // What shaders/scatter/slabs_atomics.wgsl accumulates, in this order.
  std::vector<std::string> quantities;
  if (job.accumulator.rounds || job.accumulator.rule.combine != ops::Combine::add)
    quantities.emplace_back("largest");
  if (job.accumulator.rule.combine == ops::Combine::add) quantities.emplace_back("sum");
  return dispatch.with_threads(bins.threads)
      .define("width", width)
      .define("slots", slots)
      .define("planes", bins.planes)
      .define("vectors", ceil_div(slots, bins.threads * width))
      .define("mask_pairs", ceil_div(bins.planes, 2))
      .define("loads", bins.loads)
      .define("masks", bins.masks)
      .define("partitioned", bins.partitioned)
      .define("holds_data", bins.partitioned && job.accumulator.replaces())
      .define("quantities", quantities)
      .define("collects_each_batch", bins.masks || job.accumulator.rounds)
      .define("chunked", chunked)
      .param("bin_size", bins.size())
      .param("window", volume(tile.window))
      .param("in_place", !chunked && tile.carry.in.ref.buffer == tile.carry.out.ref.buffer);
}

SlabBox::SlabBox(const ScatterTile& of) : tile(of) {
  // The updates reach every sequence, so at most one axis lies on each side of the scatter's.
  if (tile.job.problem.axis > 0) {
    slabs = tile.box.front();
    window_slabs = tile.window.front();
  }
  if (tile.job.problem.axis + 1 < tile.box.size()) {
    columns = tile.box.back();
    window_columns = tile.window.back();
  }
}

DispatchBuilder& SlabBox::apply(DispatchBuilder& dispatch) const {
  const ops::ScatterProblem& p = tile.job.problem;
  return dispatch
      .table("strides",
             {{tile.job.slab_updates(), tile.index_stride(0)},
              {p.inner(), tile.index_stride(p.axis)},
              {1, tile.index_stride(tile.box.size() - 1)}},
             3)
      .param("first_slab", slabs.begin - window_slabs.begin)
      .param("slabs", slabs.extent)
      .param("first_column", columns.begin - window_columns.begin)
      .param("columns", columns.extent);
}

}  // namespace upsweep::plan

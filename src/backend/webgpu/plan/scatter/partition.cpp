// The route for many scattered updates (propagation blocking). One dispatch groups each tile of
// them by bin, and in the next, the workgroup that owns a bin gathers its updates from every tile.

#include <algorithm>

#include "backend/webgpu/plan/common/scratch_arena.hpp"
#include "backend/webgpu/plan/scatter/index.hpp"
#include "backend/webgpu/plan/scatter/indirect.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"
#include "backend/webgpu/plan/scatter/slab_bins.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

/// A tile of the partition is as large as a batch of its bins.
std::int64_t tile_of(const SlabBins& bins) { return bins.threads * bins.loads; }

/// The updates that a tile has for a bin, if they are spread evenly.
std::int64_t run_of(const SlabBins& bins, std::int64_t slab) {
  return ceil_div(tile_of(bins) * std::min(bins.size(), slab), slab);
}

/// The largest bins, of up to `bytes`, that `threads` can own.
SlabBins bins_of(const ScatterJob& job, std::int64_t threads, std::int64_t bytes) {
  const std::int64_t memory = job.builder.target.limits.workgroup_bytes;
  SlabBins bins{.partitioned = true, .planes = atomic_planes(job), .loads = 8};
  // The partition takes up to 40 bytes of workgroup memory for each thread, and a bin's list 8.
  bins.threads = bit_floor(job.builder.threads(std::min(threads, memory / 40)));
  const std::int64_t room = std::min(bytes, memory - 8 * bins.threads - 16) / 4 / bins.planes;
  // There should be bins enough to fill half of the device.
  const std::int64_t to_fill = bit_ceil(
      ceil_div(2 * job.problem.data.element_count(), job.builder.tuning.common.resident_groups));
  std::int64_t size = std::min({room, to_fill, bit_ceil(job.slab()), 16 * bins.threads});
  // A batch takes as long however full it is, so a small bin of a few batches is cut to one.
  const std::int64_t one_batch = tile_of(bins) / 8 * 7 * job.slab() / job.slab_updates();
  if (size < 3 * one_batch && threads < 1024) size = std::min(size, one_batch);
  bins.rows = std::max(table_granule, size / table_granule * table_granule);
  return bins;
}

/// Small workgroups share a core, and so hide one another's waits. They and their bins grow only
/// where runs would be too short to read well.
SlabBins partition_bins(const ScatterJob& job) {
  const std::int64_t bytes = job.builder.tuning.scatter.partition_bin_bytes;
  const SlabBins small = bins_of(job, 256, bytes);
  if (run_of(small, job.slab()) >= 16) return small;
  const SlabBins middle = bins_of(job, 512, bytes);
  return run_of(middle, job.slab()) >= 8 ? middle : bins_of(job, 1024, 3 * bytes);
}

std::int64_t pair_bytes(const ScatterJob& job) {
  return bytes_of(job.problem.type) <= 2 && !job.accumulator.replaces() ? 4 : 8;
}

std::int64_t most_pairs(const ScatterJob& job) { return job.builder.target.chunk_bytes() / 8; }

void emit_tile(const ScatterTile& tile) {
  const ScatterJob& job = tile.job;
  Builder& builder = job.builder;
  const SlabBins bins = partition_bins(job);
  const SlabBox box(tile);
  const std::int64_t slab = volume(tile.window) / box.window_slabs.extent;
  const std::int64_t slab_updates = volume(tile.box) / box.slabs.extent;
  const std::int64_t count = ceil_div(slab, bins.size());
  const std::int64_t tiles = ceil_div(slab_updates, tile_of(bins));
  // An arena gives the same buffer as a route by rows gets, so a plan with both needs only one.
  const Buffer pairs =
      ScratchArena(builder, "pairs", pair_bytes(job)).take(volume(tile.box)).buffer;
  const Buffer runs = builder.scratch("runs", 4 * box.slabs.extent * tiles * count);
  const auto with_pairs = [&](DispatchBuilder& dispatch, BindingAccess access) -> DispatchBuilder& {
    const bool packed = pair_bytes(job) == 4;
    using Names = std::vector<std::string>;
    return box.apply(dispatch)
        .define("words", packed ? Names{""} : Names{".x", ".y"})
        .array("pairs", pairs, packed ? "u32" : "vec2u", access)
        .array("runs", runs, "u32", access)
        .param("slab_updates", slab_updates)
        .param("tiles", tiles)
        .param("bins", count);
  };

  DispatchBuilder grouping = tile.dispatch("scatter/partition", 0);
  check_indices_in(tile, grouping);
  with_pairs(grouping, BindingAccess::write)
      .with_threads(bins.threads)
      .define("loads", bins.loads)
      .define("slots", bins.size())
      .define("own_bins", ceil_div(count, bins.threads))
      .define("has_columns", box.columns.extent > 1)
      .launch(box.slabs.extent * tiles);

  const std::int64_t run = run_of(bins, slab);
  const std::int64_t lanes = std::clamp<std::int64_t>(bit_floor(run / 4), 4, 32);
  // Among many tiles, a batch looks at as many as will likely fit, each with half a piece to spare.
  const std::int64_t likely = ceil_div(tile_of(bins) - bins.threads / 2, run + lanes / 2 - 1);
  DispatchBuilder gathering = builder.dispatch("scatter/slabs");
  job.accumulator.apply(gathering, 1, builder.target);
  with_bins(with_pairs(gathering.cancellable(), BindingAccess::read), tile, bins, slab, false)
      .param("batch_rows", std::min(bins.threads, tiles <= bins.threads ? tiles : likely))
      .param("lanes", lanes, true)
      .param("slab", slab)
      .launch(box.window_slabs.extent * count);
}

bool is_one_tile(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  return p.size() <= most_pairs(job) &&
         p.data.element_count() <= job.builder.chunk_elements(ops::Role::output);
}

}  // namespace

bool can_partition(const ScatterJob& job) {
  if (!can_accumulate(job) || bytes_of(job.problem.type) > 4 || !job.reaches_every_sequence())
    return false;
  const SlabBins bins = partition_bins(job);
  const std::int64_t count = ceil_div(job.slab(), bins.size());
  // A tile should have a few updates for each bin. That also bounds the list of its runs.
  return 4 * count <= std::min(tile_of(bins), job.slab_updates()) &&
         (is_one_tile(job) || !partition_may_crowd(job));
}

bool suits_partition(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  const SlabBins bins = partition_bins(job);
  // A row's atomics share a sector, so the table takes rows for little more than single elements.
  if (p.tuples && p.inner() > 1) return false;
  // A single step has no updates to bring together.
  if (p.length() == 1) return false;
  return p.size() * (job.accumulator.rounds ? 2 : 1) >=
             job.builder.tuning.scatter.partition_updates &&
         2 * job.slab_updates() >= tile_of(bins) && p.data.element_count() >= 128 * bins.size();
}

void emit_partition(const ScatterJob& job) {
  for_each_tile(job, capacity_of(job, most_pairs(job)), emit_tile);
}

bool partition_may_crowd(const ScatterJob& job) {
  const std::int64_t at_once =
      std::min(std::min(job.problem.size(), most_pairs(job)) / job.slab_updates(),
               job.builder.chunk_elements(ops::Role::output) / job.slab());
  return at_once < job.builder.tuning.scatter.partition_slabs;
}

void emit_sample(const ScatterJob& job, const IndirectBatch& indirect) {
  const ScatterTile whole{job, whole_box(job.problem.updates), whole_box(job.problem.data), {}};
  DispatchBuilder dispatch = whole.dispatch("scatter/partition_sample");
  indirect.bind(dispatch);
  dispatch.define("after_check", job.picks_route())
      .array("status", {Buffer::Kind::status}, "vec4u", BindingAccess::write)
      .param("bin_size", partition_bins(job).size())
      .launch(1);
}

}  // namespace upsweep::plan

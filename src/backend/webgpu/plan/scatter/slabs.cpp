// The routes in which a workgroup owns a bin of destinations, and reads their updates where they
// lie.

#include <algorithm>
#include <numeric>

#include "backend/webgpu/plan/scatter/index.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"
#include "backend/webgpu/plan/scatter/slab_bins.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

/// A pass over this many elements takes about as long as an empty dispatch.
constexpr std::int64_t small_data = 1 << 18;

void emit_combine(const ScatterTile& tile, const BufferRef& partials, std::int64_t chunks) {
  const ScatterJob& job = tile.job;
  const std::int64_t ways = bit_ceil(ceil_div(chunks, combine_loads));
  DispatchBuilder dispatch = job.builder.dispatch("scatter/slabs_combine", combine_threads);
  job.accumulator.apply(dispatch, 1, job.builder.target);
  tile.carry.apply(dispatch, 1);
  if (job.accumulator.replaces()) tile.bind_updates(dispatch, 1);
  dispatch.cancellable()
      .tensor("partials", partials, 1, BindingAccess::read)
      .param("window", volume(tile.window))
      .param("chunks", chunks)
      .param("ways", ways)
      .launch_threads(volume(tile.window) * ways);
}

void emit_bins_of(const ScatterTile& tile, SlabBins bins) {
  const ScatterJob& job = tile.job;
  const ops::ScatterProblem& p = job.problem;
  const SlabBox box(tile);
  const Range& slabs = box.window_slabs;
  const Range& columns = box.window_columns;
  const std::int64_t length = tile.box[p.axis].extent;
  const std::int64_t chunks = ceil_div(length, bins.steps);
  const std::int64_t strips = ceil_div(columns.extent, bins.columns);
  if (strips == 1) bins.columns = columns.extent;
  const std::int64_t slab = volume(tile.window) / slabs.extent;
  const std::int64_t aligned =
      strips * bins.parts == 1
          ? bins.slabs * slab
          : std::gcd(slab, std::gcd(bins.columns, columns.extent) << bins.granule_bits);

  DispatchBuilder dispatch = tile.dispatch("scatter/slabs", 0);
  check_indices_in(tile, dispatch);
  BufferRef partials;
  if (chunks > 1) {
    partials = job.builder.scratch("partials", chunks * volume(tile.window),
                                   job.accumulator.replaces() ? 4 : job.accumulator.acc_bytes());
    dispatch.tensor("partials", partials, 1, BindingAccess::write);
  }
  box.apply(with_bins(dispatch, tile, bins, aligned, chunks > 1))
      .define("filters", bins.filters)
      .define("is_contiguous", strips == 1 && !bins.filters)
      .define("list_size", round_up(bins.batch_rows(), bins.threads))
      .define("index_loads", std::int64_t{bins.filters && bins.steps > 8 * bins.threads ? 16 : 8})
      .define("many_slabs", bins.slabs > 1)
      .param("window_rows", slabs.extent * tile.window[p.axis].extent)
      .param("length", length)
      .param("pass_rows", bins.pass_rows, bins.columns == 1)
      .param("batch_rows", bins.batch_rows())
      .param("bin_slabs", bins.slabs)
      .param("bin_columns", bins.columns, bins.columns == 1)
      .param("strips", strips, strips == 1)
      .param("part_bits", bit_width(bins.parts - 1), !bins.filters)
      .param("granule_bits", bins.granule_bits, !bins.filters)
      .param("chunks", chunks, chunks == 1)
      .param("chunk_steps", bins.steps)
      .launch(ceil_div(slabs.extent, bins.slabs) * chunks * bins.parts * strips);
  if (chunks > 1) emit_combine(tile, partials, chunks);
}

/// The workgroups of shaders/scatter/slabs_rows.wgsl, which are [chunks, parts, strips].
struct RowChunks {
  static constexpr std::int64_t threads = 256;
  static constexpr std::int64_t lanes = 32;
  static constexpr std::int64_t steps = 8 * threads;

  explicit RowChunks(const ScatterJob& job) {
    const ops::ScatterProblem& p = job.problem;
    const std::int64_t widest = std::min<std::int64_t>(4, bit_ceil(ceil_div(p.inner(), lanes)));
    width = vector_width(bytes_of(p.type), widest, {p.inner()});
    strips = ceil_div(p.inner(), lanes * width);
    chunks = ceil_div(p.length(), steps);
    // Each part sorts the chunk again, so a warp takes a second row once the device is full.
    const std::int64_t groups = chunks * ceil_div(p.data[p.axis], rows) * strips;
    if (2 * groups > job.builder.tuning.common.resident_groups) rows *= 2;
    parts = ceil_div(p.data[p.axis], rows);
  }

  std::int64_t groups() const { return chunks * parts * strips; }

  std::int64_t rows = threads / lanes;
  std::int64_t width;
  std::int64_t strips;
  std::int64_t parts;
  std::int64_t chunks;
};

}  // namespace

bool can_chunk_rows(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  const std::int64_t chunks = RowChunks(job).chunks;
  // The operands and the totals, of a word each, must each lie in one buffer.
  const std::int64_t bytes = job.builder.target.chunk_bytes();
  const std::int64_t most = bytes / std::max<std::int64_t>(4, bytes_of(p.type));
  return p.tuples && can_accumulate(job) && job.reaches_every_sequence() &&
         chunks <= combine_threads * combine_loads && job.slab() <= most / chunks &&
         p.size() <= most && p.length() * job.index_bytes() <= bytes;
}

bool suits_row_chunks(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  const ScatterTuning& tuning = job.builder.tuning.scatter;
  const RowChunks grid(job);
  const std::int64_t index_reads = grid.groups() * RowChunks::steps;
  // A small grid leaves the device idle. Bins that have all rows take shorter chunks, and fill it.
  if (10 * grid.groups() < job.builder.tuning.common.resident_groups) return false;
  return p.inner() >= RowChunks::lanes && p.size() >= tuning.row_updates &&
         grid.chunks * job.slab() <= p.size() &&
         index_reads <= std::min(tuning.filter_reads * p.size(), tuning.chunked_index_reads);
}

void emit_row_chunks(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  const RowChunks grid(job);
  for_each_tile(job, {job.slab(), p.size(), true}, [&](const ScatterTile& tile) {
    const BufferRef partials = job.builder.scratch("partials", grid.chunks * job.slab(), 4);
    DispatchBuilder dispatch = tile.dispatch("scatter/slabs_rows", 0, grid.width);
    check_indices_in(tile, dispatch);
    dispatch.with_threads(RowChunks::threads)
        .tensor("partials", partials, grid.width, BindingAccess::write)
        .define("rows", grid.rows)
        .define("own_words", grid.rows * RowChunks::steps / 32 / RowChunks::threads)
        .param("length", p.length())
        .param("inner", p.inner())
        .param("strips", grid.strips)
        .param("parts", grid.parts)
        .launch(grid.groups());
    emit_combine(tile, partials, grid.chunks);
  });
}

bool can_own_slabs(const ScatterJob& job) { return slab_bins(job).has_value(); }

bool suits_slabs(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  const ScatterTuning& tuning = job.builder.tuning.scatter;
  const SlabBins bins = slab_bins(job).value_or(SlabBins{});
  const std::int64_t destinations = p.data.element_count();
  const std::int64_t chunks = ceil_div(p.length(), bins.steps);
  // In place, other routes touch only the destinations that have updates.
  if (job.builder.in_place() && destinations > std::max(16 * p.size(), small_data)) return false;
  // Only the plainest bins move data as fast as a copy. The others soon cost more than the further
  // dispatches of a route for sparse updates.
  const bool is_plain = !bins.masks && !bins.filters && bins.planes == 1;
  const std::int64_t spare = (p.length() <= tuning.match_length ? 4 : 32) * small_data;
  if (!is_plain && destinations > 32 * p.size() + spare) return false;
  // Sorting the row numbers costs little beside so many rows, and reads them in wider vectors.
  if (p.tuples && p.inner() >= 8 && p.size() + destinations > tuning.slab_row_elements)
    return false;
  if (chunks > 1 && chunks * destinations > std::max(p.size(), small_data)) return false;
  if (bins.filters) {
    const std::int64_t index_reads =
        p.outer() * p.length() * bins.parts * ceil_div(p.inner(), bins.columns);
    return index_reads <= tuning.filter_reads * std::max(p.size() + destinations, 2 * MiB);
  }
  // The owner of each destination visits every batch, so a batch must not be a thin one.
  if (bins.masks && p.length() > 512 && (bins.columns < 4 || bins.size() < 128)) return false;
  const std::int64_t at_once = std::min(p.size(), job.builder.chunk_elements(ops::Role::indices));
  return bins.slabs * bins.steps * bins.columns <=
         std::max(tuning.unchunked_updates, at_once / 100);
}

void emit_slabs(const ScatterJob& job) {
  const SlabBins bins = slab_bins(job).value_or(SlabBins{});
  const std::int64_t chunk = job.builder.target.chunk_bytes();
  const std::int64_t chunks = ceil_div(job.problem.length(), bins.steps);
  Capacity capacity =
      capacity_of(job, job.problem.tuples ? job.problem.size() : chunk / job.index_bytes());
  if (chunks > 1) {
    const std::int64_t slabs = chunk / job.accumulator.acc_bytes() / chunks / job.slab();
    capacity.destinations = std::min(capacity.destinations, slabs * job.slab());
  }
  for_each_tile(job, capacity, [&](const ScatterTile& tile) { emit_bins_of(tile, bins); });
}

}  // namespace upsweep::plan

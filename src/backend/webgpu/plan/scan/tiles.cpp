// The geometry of shaders/scan/tiles.wgsl.

#include <algorithm>

#include "backend/webgpu/plan/scan/look_back.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

struct Tiling : Chains {
  bool staged;
  std::int64_t rows;  ///< Steps that a thread holds.
  std::int64_t strips = 1;
  std::int64_t slabs = 1;

  /// Gives each sequence tiles of one height, and fills what is left of a workgroup with more
  /// slabs.
  Tiling& cover(const ScanJob& job) {
    tiles = ceil_div(job.length, threads / columns * rows);
    thread_rows = ceil_div(job.length, tiles * rows);
    slabs = tiles == 1 ? threads / (thread_rows * columns) : 1;
    chains = ceil_div(job.outer, slabs) * strips;
    independent = tiles == 1;
    return *this;
  }
};

Tiling staged_tiling(const ScanJob& job) {
  const ScanTuning& tuning = job.builder.tuning.scan;
  const std::int64_t threads = job.builder.threads(tuning.tile_threads);
  const std::int64_t rows =
      is_small(job) ? tuning.small_items : job.operands.items_per_thread(tuning.tile_items);
  return Tiling{{threads, 1, job.inner}, true, rows}.cover(job);
}

Tiling strip_tiling(const ScanJob& job) {
  const ScanTuning& tuning = job.builder.tuning.scan;
  // Small elements take more registers, so fewer threads vector a core better, unless that makes a
  // long chain of pairs longer still.
  const bool fewer = bytes_of(job.problem.type) < 4 && (!job.pairs() || job.length <= 1 << 16);
  const std::int64_t wanted = fewer ? tuning.tile_threads : tuning.strip_threads;
  // A thread may need 64 bytes for its totals and for what it hands to its neighbour.
  const std::int64_t room = bit_floor(job.builder.target.limits.workgroup_bytes / 64);
  const std::int64_t threads = job.builder.threads(std::min(wanted, room));
  const std::int64_t cells =
      (job.builder.target.limits.workgroup_bytes - 16) / (threads * job.accumulator.acc_bytes());
  const std::int64_t width = job.width(std::min(
      {tuning.strip_vector_bytes / bytes_of(job.problem.type), std::int64_t{cells < 4 ? 2 : 4}}));
  const std::int64_t words = is_small(job) ? tuning.small_items : tuning.strip_words;
  const std::int64_t vector_words = ceil_div(width * bytes_of(job.problem.type), 4);
  const std::int64_t operands = job.operands.coefficient ? 2 : 1;
  const std::int64_t most_rows = job.pairs() ? tuning.paired_rows : tuning.strip_words * 2 / width;
  const std::int64_t rows =
      std::max<std::int64_t>(4, std::min(words / vector_words, most_rows) / operands / 4 * 4);
  // Short sequences leave threads over for wider strips.
  const std::int64_t line = std::min(tuning.strip_columns, threads / 4);
  const std::int64_t widest = std::max(line, threads / ceil_div(job.length, rows) / line * line);
  const std::int64_t vectors = ceil_div(job.inner, width);
  // A few columns past one strip are cheaper in that strip than in one of their own.
  std::int64_t strips =
      vectors < 2 * line && vectors <= threads / 4 ? 1 : ceil_div(vectors, widest);
  // Narrower strips make taller tiles, and so a smaller tree.
  const std::int64_t input_bytes = job.builder.size(ops::Role::input).bytes();
  const std::int64_t budget = MiB / 2 + input_bytes / 26;
  for (;; strips = std::min(vectors, strips + ceil_div(strips, 2))) {
    const Tiling t =
        Tiling{{threads, width, ceil_div(vectors, strips)}, false, rows, strips}.cover(job);
    if (t.independent || t.columns == 1 || t.tree_bytes(job.accumulator) <= budget) return t;
  }
}

DispatchBuilder staged_dispatch(const ScanJob& job, const Tiling& t) {
  DispatchBuilder dispatch = job.dispatch("scan/tiles", t.threads, t.width);
  const std::int64_t cells = job.accumulator.acc_bytes() * t.threads + 16;
  const std::int64_t room = std::min(job.builder.tuning.scan.tile_stage_bytes,
                                     job.builder.target.limits.workgroup_bytes - cells);
  const std::int64_t rounds = t.rows + ceil_div(job.operands.lead(), t.threads);
  const std::int64_t time_slices = ceil_div(rounds, job.operands.depth(rounds, room / t.threads));
  job.operands.apply(dispatch, job.operands.depth(ceil_div(rounds, time_slices), room / t.threads),
                     false);
  dispatch.define("time_slices", time_slices).define("rows", t.rows);
  dispatch.param("outer", job.outer).param("vectors", job.inner);
  return dispatch;
}

DispatchBuilder tile_dispatch(const ScanJob& job, const Tiling& t) {
  DispatchBuilder dispatch = t.staged
                                 ? staged_dispatch(job, t)
                                 : job.strided_dispatch("scan/tiles", t.threads, t.width, t.rows);
  dispatch.define("items_per_thread", t.rows)
      .define("blocks", ceil_div(t.rows, 4))
      .param("strips", t.strips)
      .param("slabs", t.slabs);
  return dispatch;
}

void emit_tiles(const ScanJob& job, const Tiling& t) {
  emit_passes(job, t, [&] { return tile_dispatch(job, t); });
}

}  // namespace

void emit_staged_tiles(const ScanJob& job) { emit_tiles(job, staged_tiling(job)); }
void emit_strip_tiles(const ScanJob& job) { emit_tiles(job, strip_tiling(job)); }

}  // namespace upsweep::plan

// The geometry of shaders/scan/tiles.wgsl.

#include <algorithm>

#include "backend/webgpu/plan/scan_passes.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

struct Tiling : Chains {
  bool staged;
  std::int64_t rows;  ///< Steps that a thread holds.
  std::int64_t strips = 1;
  std::int64_t slabs = 1;

  /// Gives each lane tiles of one height, and fills what is left of a workgroup with more slabs.
  Tiling& cover(const ScanJob& job) {
    tiles = ceil_div(job.length, threads / columns * rows);
    segments = ceil_div(job.length, tiles * rows);
    slabs = tiles == 1 ? threads / (segments * columns) : 1;
    chains = ceil_div(job.outer, slabs) * strips;
    independent = tiles == 1;
    return *this;
  }
};

Tiling staged_tiling(const ScanJob& job) {
  const Tuning& tuning = job.builder.tuning;
  const std::int64_t threads = job.builder.threads(tuning.tile_threads);
  const std::int64_t rows =
      is_small(job) ? tuning.small_share : job.operands.share(tuning.tile_share);
  return Tiling{{threads, 1, job.inner}, true, rows}.cover(job);
}

Tiling strip_tiling(const ScanJob& job) {
  const Tuning& tuning = job.builder.tuning;
  // Small elements take more registers, so fewer threads pack a core better, unless that makes a
  // long chain of pairs longer still.
  const bool fewer = bytes_of(job.problem.type) < 4 && (!job.pairs() || job.length <= 1 << 16);
  const std::int64_t wanted = fewer ? tuning.tile_threads : tuning.strip_threads;
  // A thread may need 64 bytes for its totals and for what it hands to its neighbour.
  const std::int64_t room = bit_floor(job.builder.target.limits.workgroup_bytes / 64);
  const std::int64_t threads = job.builder.threads(std::min(wanted, room));
  const std::int64_t cells =
      (job.builder.target.limits.workgroup_bytes - 16) / (threads * 4 * job.folder.acc_words);
  const std::int64_t width = job.width(std::min(
      {tuning.strip_pack_bytes / bytes_of(job.problem.type), std::int64_t{cells < 4 ? 2 : 4}}));
  const std::int64_t share = is_small(job) ? tuning.small_share : tuning.strip_share;
  const std::int64_t pack_words = ceil_div(width * bytes_of(job.problem.type), 4);
  const std::int64_t operands = job.operands.coefficient ? 2 : 1;
  const std::int64_t most_rows = job.pairs() ? tuning.paired_rows : tuning.strip_share * 2 / width;
  const std::int64_t rows =
      std::max<std::int64_t>(4, std::min(share / pack_words, most_rows) / operands / 4 * 4);
  // Short lanes leave threads over for wider strips.
  const std::int64_t line = std::min(tuning.strip_columns, threads / 4);
  const std::int64_t widest = std::max(line, threads / ceil_div(job.length, rows) / line * line);
  const std::int64_t packs = ceil_div(job.inner, width);
  // A few columns past one strip are cheaper in that strip than in one of their own.
  std::int64_t strips = packs < 2 * line && packs <= threads / 4 ? 1 : ceil_div(packs, widest);
  // Narrower strips make taller tiles, and so a smaller tree.
  const std::int64_t input_bytes = job.builder.size(ops::Role::input).bytes();
  const std::int64_t budget = MiB / 2 + input_bytes / 26;
  for (;; strips = std::min(packs, strips + ceil_div(strips, 2))) {
    const Tiling t =
        Tiling{{threads, width, ceil_div(packs, strips)}, false, rows, strips}.cover(job);
    if (t.independent || t.columns == 1 || t.tree_bytes(job.folder) <= budget) return t;
  }
}

Step staged_step(const ScanJob& job, const Tiling& t) {
  Step step = job.step("scan/tiles", t.threads, t.width);
  const std::int64_t cells = 4 * job.folder.acc_words * t.threads + 16;
  const std::int64_t room = std::min(job.builder.tuning.tile_stage_bytes,
                                     job.builder.target.limits.workgroup_bytes - cells);
  const std::int64_t rounds = t.rows + ceil_div(job.operands.lead(), t.threads);
  const std::int64_t windows = ceil_div(rounds, job.operands.depth(rounds, room / t.threads));
  job.operands.apply(step, job.operands.depth(ceil_div(rounds, windows), room / t.threads), false);
  step.define("windows", windows).define("rows", t.rows);
  step.param("outer", job.outer).param("packs", job.inner);
  return step;
}

Step tile_step(const ScanJob& job, const Tiling& t) {
  Step step =
      t.staged ? staged_step(job, t) : job.strided_step("scan/tiles", t.threads, t.width, t.rows);
  step.define("run", t.rows)
      .define("blocks", ceil_div(t.rows, 4))
      .param("strips", t.strips)
      .param("slabs", t.slabs);
  return step;
}

void emit_tiles(const ScanJob& job, const Tiling& t) {
  emit_passes(job, t, [&] { return tile_step(job, t); });
}

}  // namespace

void emit_staged_tiles(const ScanJob& job) { emit_tiles(job, staged_tiling(job)); }
void emit_strip_tiles(const ScanJob& job) { emit_tiles(job, strip_tiling(job)); }

}  // namespace upsweep::plan

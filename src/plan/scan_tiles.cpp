// The geometry and the passes of shaders/scan/tiles.wgsl.

#include <algorithm>
#include <bit>

#include "core/types.hpp"
#include "plan/moves.hpp"
#include "plan/scan.hpp"

namespace upsweep::plan {
namespace {

struct Tiling {
  bool staged;
  std::int64_t threads;
  std::int64_t rows;  ///< Steps that a thread holds.
  std::int64_t width;
  std::int64_t columns;
  std::int64_t strips = 1;
  std::int64_t segments = 1;
  std::int64_t tiles = 1;
  std::int64_t slabs = 1;
  std::int64_t chains = 1;

  /// Gives each lane tiles of one height, and fills what is left of a workgroup with more slabs.
  Tiling& cover(const ScanJob& job) {
    tiles = ceil_div(job.length, threads / columns * rows);
    segments = ceil_div(job.length, tiles * rows);
    slabs = tiles == 1 ? threads / (segments * columns) : 1;
    chains = ceil_div(job.outer, slabs) * strips;
    return *this;
  }

  std::int64_t groups() const { return chains * tiles; }
};

bool is_small(const ScanJob& job) {
  return job.outer * job.length * job.inner <= job.builder.tuning.small_elements;
}

Tiling staged_tiling(const ScanJob& job) {
  const Tuning& tuning = job.builder.tuning;
  const std::int64_t threads = job.builder.threads(tuning.tile_threads);
  const std::int64_t rows =
      is_small(job) ? tuning.small_share : job.operands.share(tuning.tile_share);
  return Tiling{true, threads, rows, 1, job.inner}.cover(job);
}

Tiling strip_tiling(const ScanJob& job) {
  const Tuning& tuning = job.builder.tuning;
  const std::int64_t threads = job.builder.threads(tuning.strip_threads);
  const std::int64_t cells =
      (job.builder.target.limits.workgroup_bytes - 16) / (threads * 4 * job.folder.acc_words);
  const std::int64_t width = job.width(std::min(
      {tuning.strip_pack_bytes / bytes_of(job.problem.type), std::int64_t{cells < 4 ? 2 : 4}}));
  const std::int64_t share = is_small(job) ? tuning.small_share : tuning.strip_share;
  const std::int64_t rows =
      std::max<std::int64_t>(4, share * 4 / job.operands.slot_bytes() / width);
  // Short lanes leave threads over for wider strips.
  const std::int64_t line = std::min(tuning.strip_columns, threads / 4);
  const std::int64_t widest = std::max(line, threads / ceil_div(job.length, rows) / line * line);
  const std::int64_t packs = job.inner / width;
  // A few columns past one strip are cheaper in that strip than in one of their own.
  const std::int64_t strips =
      packs < 2 * line && packs <= threads / 4 ? 1 : ceil_div(packs, widest);
  return Tiling{false, threads, rows, width, ceil_div(packs, strips), strips}.cover(job);
}

/// See shaders/scan/tree.wgsl.
struct Tree {
  std::int64_t radix_bits;
  std::int64_t levels;
  std::int64_t nodes_per_thread;

  static Tree with_radix(const Tiling& t, std::int64_t bits) {
    const std::int64_t levels = ceil_div(std::bit_width<std::uint64_t>(t.tiles - 1), bits);
    const auto share = std::bit_ceil<std::uint64_t>(ceil_div(levels << bits, t.segments));
    return {bits, levels, static_cast<std::int64_t>(share)};
  }

  /// The widest tree whose nodes a tile can poll at once.
  static Tree widest(const Tiling& t, std::int64_t bits) {
    while (bits > 2 && !with_radix(t, bits).is_quick()) --bits;
    return with_radix(t, bits);
  }

  static Tree flat(const Tiling& t) {
    return with_radix(t, std::bit_width<std::uint64_t>(t.tiles - 1));
  }

  bool is_quick() const { return nodes_per_thread <= 4; }
};

void set_seats(Step& step, const Tiling& t) {
  step.param("columns", t.columns).param("segments", t.segments).param("tiles", t.tiles);
}

Step tile_step(const ScanJob& job, const Tiling& t, const char* mode) {
  Step step = job.step("scan/tiles", t.threads, t.width);
  if (t.staged) {
    const std::int64_t cells = 4 * job.folder.acc_words * t.threads + 16;
    const std::int64_t room = std::min(job.builder.tuning.tile_stage_bytes,
                                       job.builder.target.limits.workgroup_bytes - cells);
    const std::int64_t rounds = t.rows + ceil_div(job.operands.lead(), t.threads);
    const std::int64_t windows = ceil_div(rounds, job.operands.depth(rounds, room / t.threads));
    job.operands.apply(step, job.operands.depth(ceil_div(rounds, windows), room / t.threads),
                       false);
    step.define("windows", windows);
    step.param("outer", job.outer).param("length", job.length).param("packs", job.inner);
  } else {
    job.bind_strided(step, t.width);
  }
  set_seats(step, t);
  step.define("mode", std::string(mode))
      .define("rows", t.rows)
      .param("strips", t.strips)
      .param("slabs", t.slabs);
  return step;
}

/// The nodes of every chain, followed by a mark for each tile.
struct Nodes {
  Nodes(const ScanJob& job, const Tiling& t, const Tree& shape) : tree(shape) {
    for (std::int64_t level = 0; level < tree.levels; ++level) {
      level_starts.push_back({chain_nodes});
      chain_nodes += t.tiles >> (level * tree.radix_bits);
    }
    marks = t.chains * chain_nodes * (t.width * job.folder.acc_words + 1) * t.columns;
    bytes = 4 * (marks + t.groups());
    buffer = job.builder.scratch("tree", bytes);
  }

  Step& bind(Step& step) const {
    return step.array("nodes", buffer, "atomic<u32>", Access::write)
        .define("nodes_per_thread", tree.nodes_per_thread)
        .table("level_starts", level_starts, 16)
        .param("levels", tree.levels)
        .param("radix_bits", tree.radix_bits)
        .param("chain_nodes", chain_nodes)
        .param("marks", marks);
  }

  Tree tree;
  std::vector<Row> level_starts;
  std::int64_t chain_nodes = 0;
  std::int64_t marks;
  std::int64_t bytes;
  Buffer buffer;
};

void emit_two_passes(const ScanJob& job, const Tiling& t) {
  const Nodes nodes(job, t, Tree::flat(t));
  for (const char* mode : {"totals", "prefixes"}) {
    Step step = tile_step(job, t, mode);
    nodes.bind(step).launch(t.groups());
  }
}

void emit_single_pass(const ScanJob& job, const Tiling& t) {
  Builder& builder = job.builder;
  const Nodes nodes(job, t, Tree::widest(t, builder.tuning.radix_bits));
  const Buffer gates = builder.scratch("gates", 32);
  const auto grid_of = [&](std::int64_t groups) {
    const auto [x, y] = builder.grid(groups);
    return Row{x, y, 1};
  };
  builder.step("scan/reset")
      .array("nodes", nodes.buffer, "vec4u", Access::write)
      .array("gates", gates, "vec4u", Access::write)
      .param("count", ceil_div(nodes.bytes, 16))
      .launch_threads(ceil_div(nodes.bytes, 16));

  Step pass = tile_step(job, t, "single_pass");
  nodes.bind(pass)
      .array("gates", gates, "atomic<u32>", Access::write)
      .table("repair_grids", {grid_of(t.groups()), grid_of(t.chains)}, 2)
      .param("patience", builder.tuning.patience)
      .param("withhold", builder.tuning.withhold)
      .launch(t.groups());

  if (nodes.tree.levels > 1) {
    Step mend = builder.step("scan/mend_tree", t.threads);
    job.folder.apply(mend, t.width, builder.target);
    set_seats(mend, t);
    nodes.bind(mend).define("mode", std::string("mend")).gate({gates, 16}).launch(t.chains);
  }
  Step deferred = tile_step(job, t, "deferred");
  nodes.bind(deferred).gate({gates, 0}).launch(t.groups());
}

void emit_tiles(const ScanJob& job, const Tiling& t) {
  const std::int64_t bytes = job.outer * job.length * job.inner * bytes_of(job.problem.type);
  if (t.tiles == 1) {
    tile_step(job, t, "alone").launch(t.groups());
  } else if (bytes <= job.builder.tuning.two_pass_bytes && Tree::flat(t).is_quick()) {
    emit_two_passes(job, t);
  } else {
    emit_single_pass(job, t);
  }
}

}  // namespace

bool lanes_fit_a_tile(const ScanJob& job) { return staged_tiling(job).tiles == 1; }
void emit_staged_tiles(const ScanJob& job) { emit_tiles(job, staged_tiling(job)); }
void emit_strip_tiles(const ScanJob& job) { emit_tiles(job, strip_tiling(job)); }

}  // namespace upsweep::plan

#include "backend/webgpu/plan/scan_passes.hpp"

#include <algorithm>

namespace upsweep::plan {
namespace {

/// See shaders/scan/tree.wgsl.
struct Tree {
  std::int64_t radix_bits;
  std::int64_t levels;
  std::int64_t nodes_per_thread;

  static Tree with_radix(const Chains& t, std::int64_t bits) {
    const std::int64_t levels = ceil_div(bit_width(t.tiles - 1), bits);
    return {bits, levels, bit_ceil(ceil_div(levels << bits, t.segments))};
  }

  /// The widest tree whose nodes a tile can poll at once. Only many threads gain by over 32.
  static Tree widest(const Chains& t, std::int64_t bits) {
    bits = std::min(bits, bit_width(t.segments | 16));
    while (bits > 2 && !with_radix(t, bits).is_quick()) --bits;
    return with_radix(t, bits);
  }

  static Tree one_level(const Chains& t) { return with_radix(t, bit_width(t.tiles - 1)); }

  bool is_quick() const { return nodes_per_thread <= 4; }
};

using MakeStep = std::function<Step()>;

Step in_mode(Step step, const ScanJob& job, const Chains& t, const char* mode) {
  step.define("mode", std::string(mode))
      .define("flat", t.tile_steps > 0)
      .param("columns", t.columns)
      .param("segments", t.segments)
      .param("tiles", t.tiles)
      .param("length", job.length)
      .param("tile_steps", t.tile_steps)
      .param("phase", t.phase);
  return step;
}

/// The nodes of every chain, followed by a mark for each tile.
struct Nodes {
  Nodes(const ScanJob& job, const Chains& t, const Tree& shape)
      : tree(shape),
        chain_nodes(t.chain_nodes()),
        marks(t.node_words(job.folder)),
        bytes(t.tree_bytes(job.folder)),
        buffer(job.builder.scratch("tree", bytes)) {}

  Step& bind(Step& step) const {
    return step.array("nodes", buffer, "atomic<u32>", Access::write)
        .define("nodes_per_thread", tree.nodes_per_thread)
        .param("levels", tree.levels)
        .param("radix_bits", tree.radix_bits)
        .param("chain_nodes", chain_nodes)
        .param("marks", marks);
  }

  Tree tree;
  std::int64_t chain_nodes;
  std::int64_t marks;
  std::int64_t bytes;
  Buffer buffer;
};

void emit_two_passes(const ScanJob& job, const Chains& t, const MakeStep& tile_step) {
  const Nodes nodes(job, t, Tree::one_level(t));
  for (const char* mode : {"totals", "prefixes"}) {
    Step step = in_mode(tile_step(), job, t, mode);
    nodes.bind(step).launch(t.groups());
  }
}

void emit_single_pass(const ScanJob& job, const Chains& t, const MakeStep& tile_step) {
  Builder& builder = job.builder;
  const Nodes nodes(job, t, Tree::widest(t, builder.tuning.radix_bits));
  const Buffer gates = builder.scratch("gates", 32);
  const auto chains_grid = builder.grid(t.chains);
  builder.step("scan/reset")
      .array("nodes", nodes.buffer, "vec4u", Access::write)
      .array("gates", gates, "vec4u", Access::write)
      .param("count", ceil_div(nodes.bytes, 16))
      .launch_threads(ceil_div(nodes.bytes, 16));

  Step pass = in_mode(tile_step(), job, t, "single_pass");
  nodes.bind(pass)
      .array("gates", gates, "atomic<u32>", Access::write)
      .param("chains_width", chains_grid[0])
      .param("chains_height", chains_grid[1])
      .param("grid_height", builder.grid(t.groups())[1])
      .param("patience", builder.tuning.patience)
      .param("withhold", builder.tuning.withhold)
      .launch(t.groups());

  if (nodes.tree.levels > 1) {
    Step mend = in_mode(builder.step("scan/mend_tree", t.threads), job, t, "mend");
    job.folder.apply(mend, t.width, builder.target);
    nodes.bind(mend).gate({gates, 16}).launch(t.chains);
  }
  Step deferred = in_mode(tile_step(), job, t, "deferred");
  nodes.bind(deferred).gate({gates, 0}).launch(t.groups());
}

}  // namespace

void emit_passes(const ScanJob& job, const Chains& t, const MakeStep& tile_step) {
  if (t.independent) {
    in_mode(tile_step(), job, t, "alone").launch(t.groups());
  } else if (fits_cache(job) && Tree::one_level(t).is_quick()) {
    emit_two_passes(job, t, tile_step);
  } else {
    emit_single_pass(job, t, tile_step);
  }
}

}  // namespace upsweep::plan

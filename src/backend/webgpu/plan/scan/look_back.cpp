#include "backend/webgpu/plan/scan/look_back.hpp"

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
    return {bits, levels, bit_ceil(ceil_div(levels << bits, t.thread_rows))};
  }

  /// The widest tree whose nodes a tile can poll at once. A radix above 32 is faster only with
  /// large workgroups.
  static Tree widest(const Chains& t, std::int64_t bits) {
    bits = std::min(bits, bit_width(t.thread_rows | 16));
    while (bits > 2 && !with_radix(t, bits).is_quick()) --bits;
    return with_radix(t, bits);
  }

  static Tree one_level(const Chains& t) { return with_radix(t, bit_width(t.tiles - 1)); }

  bool is_quick() const { return nodes_per_thread <= 4; }
};

using MakeDispatch = std::function<DispatchBuilder()>;

DispatchBuilder in_mode(DispatchBuilder dispatch, const ScanJob& job, const Chains& t,
                        const char* mode) {
  dispatch.define("mode", std::string(mode))
      .define("flat", t.tile_steps > 0)
      .param("columns", t.columns)
      .param("thread_rows", t.thread_rows)
      .param("tiles", t.tiles)
      .param("length", job.length)
      .param("tile_steps", t.tile_steps)
      .param("phase", t.phase);
  return dispatch;
}

/// The nodes of every chain, followed by a mark for each tile.
struct Nodes {
  Nodes(const ScanJob& job, const Chains& t, const Tree& shape)
      : tree(shape),
        chain_nodes(t.chain_nodes()),
        marks(t.node_words(job.accumulator)),
        bytes(t.tree_bytes(job.accumulator)),
        buffer(job.builder.scratch("tree", bytes)) {}

  DispatchBuilder& bind(DispatchBuilder& dispatch) const {
    return dispatch.array("nodes", buffer, "atomic<u32>", BindingAccess::write)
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

void emit_two_passes(const ScanJob& job, const Chains& t, const MakeDispatch& tile_dispatch) {
  const Nodes nodes(job, t, Tree::one_level(t));
  for (const char* mode : {"totals", "prefixes"}) {
    DispatchBuilder dispatch = in_mode(tile_dispatch(), job, t, mode);
    nodes.bind(dispatch).launch(t.groups());
  }
}

void emit_single_pass(const ScanJob& job, const Chains& t, const MakeDispatch& tile_dispatch) {
  Builder& builder = job.builder;
  const Nodes nodes(job, t, Tree::widest(t, builder.tuning.scan.radix_bits));
  const Buffer indirect_args = builder.scratch("indirect_args", 32);
  const auto chains_grid = builder.grid(t.chains);
  builder.dispatch("scan/reset")
      .array("nodes", nodes.buffer, "vec4u", BindingAccess::write)
      .array("indirect_args", indirect_args, "vec4u", BindingAccess::write)
      .param("count", ceil_div(nodes.bytes, 16))
      .launch_threads(ceil_div(nodes.bytes, 16));

  DispatchBuilder pass = in_mode(tile_dispatch(), job, t, "single_pass");
  nodes.bind(pass)
      .array("indirect_args", indirect_args, "atomic<u32>", BindingAccess::write)
      .param("chains_width", chains_grid[0])
      .param("chains_height", chains_grid[1])
      .param("grid_height", builder.grid(t.groups())[1])
      .param("spin_limit", builder.tuning.scan.spin_limit)
      .launch(t.groups());

  if (nodes.tree.levels > 1) {
    DispatchBuilder fallback =
        in_mode(builder.dispatch("scan/look_back_fallback", t.threads), job, t, "fallback");
    job.accumulator.apply(fallback, t.width, builder.target);
    nodes.bind(fallback).indirect({indirect_args, 16}).launch(t.chains);
  }
  DispatchBuilder deferred = in_mode(tile_dispatch(), job, t, "deferred");
  nodes.bind(deferred).indirect({indirect_args, 0}).launch(t.groups());
}

}  // namespace

void emit_passes(const ScanJob& job, const Chains& t, const MakeDispatch& tile_dispatch) {
  if (t.independent) {
    in_mode(tile_dispatch(), job, t, "alone").launch(t.groups());
  } else if (fits_cache(job) && Tree::one_level(t).is_quick()) {
    emit_two_passes(job, t, tile_dispatch);
  } else {
    emit_single_pass(job, t, tile_dispatch);
  }
}

}  // namespace upsweep::plan

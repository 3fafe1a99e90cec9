#include "backend/webgpu/plan/scan/look_back.hpp"

#include <algorithm>

#include "core/types.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t fallback_threads = 256;

/// The tree of shaders/scan/nodes.wgsl. With a radix of 4 or more, the levels above the first take
/// a third as many nodes again.
struct Nodes {
  const ScanJob& job;
  const TileShape& shape;

  std::int64_t chain_nodes() const { return ceil_div(4 * shape.tiles(), 3); }
  std::int64_t words() const {
    return shape.chains() * chain_nodes() * (job.accumulator.acc_words + 1) * shape.sequences();
  }
  std::int64_t bytes() const { return 4 * (words() + shape.groups()); }
  Buffer buffer() const { return job.builder.scratch("nodes", bytes()); }
  std::int64_t tile_bits() const { return bit_width(shape.tiles() - 1); }

  /// What a tile reads at once, with that radix.
  std::int64_t siblings(std::int64_t bits) const {
    return (ceil_div(tile_bits(), bits) << bits) * shape.sequences();
  }
  bool fits(std::int64_t bits) const {
    return siblings(bits) * job.accumulator.acc_bytes() <= job.builder.tuning.scan.sibling_bytes;
  }

  /// The fewest levels whose siblings fit. Two passes publish no parents, so they have one level.
  std::int64_t radix_bits() const {
    if (!tiles_wait(job, shape)) return tile_bits();
    std::int64_t bits = job.builder.tuning.scan.radix_bits;
    while (bits > 2 &&
           (!fits(bits) || ceil_div(tile_bits(), bits - 1) == ceil_div(tile_bits(), bits))) {
      --bits;
    }
    return bits;
  }

  /// Rounded up, so that shapes share shaders.
  std::int64_t sibling_cells() const {
    const std::int64_t usual_bytes =
        shape.columns > 1 ? job.builder.tuning.scan.sibling_bytes : KiB;
    return std::max(usual_bytes / job.accumulator.acc_bytes(), bit_ceil(siblings(radix_bits())));
  }

  void apply(DispatchBuilder& dispatch) const {
    dispatch.array("nodes", buffer(), "atomic<u32>", BindingAccess::write)
        .param("node_sequences", shape.sequences())
        .param("chain_nodes", chain_nodes())
        .param("tile_bits", tile_bits())
        .param("radix_bits", radix_bits());
  }
};

enum class Pass : std::uint8_t { totals, all, waiting, deferred };

}  // namespace

std::int64_t look_back_bytes(const ScanJob& job, const TileShape& shape) {
  return Nodes{job, shape}.bytes();
}

std::int64_t sibling_bytes(const ScanJob& job, const TileShape& shape) {
  return shape.tiles() == 1 ? 0 : Nodes{job, shape}.sibling_cells() * job.accumulator.acc_bytes();
}

bool tiles_wait(const ScanJob& job, const TileShape& shape) {
  const ScanTuning& tuning = job.builder.tuning.scan;
  const Nodes nodes{job, shape};
  return shape.tiles() > 1 &&
         (shape.tiles() > tuning.two_pass_tiles || !nodes.fits(nodes.tile_bits()) ||
          job.size() * bytes_of(job.problem.type) > tuning.two_pass_bytes);
}

void launch_with_look_back(const ScanJob& job, const TileShape& shape, DispatchBuilder tiles) {
  tiles.define("looks_back", shape.tiles() > 1);
  if (shape.tiles() == 1) return tiles.launch(shape.groups());

  Builder& builder = job.builder;
  const Nodes nodes{job, shape};
  const auto chains_grid = builder.grid(shape.chains());
  nodes.apply(tiles);
  tiles.define("siblings", nodes.sibling_cells())
      .param("row_bits", bit_width(shape.thread_rows - 1))
      .param("marks", nodes.words())
      .param("chains_width", chains_grid[0])
      .param("chains_height", chains_grid[1])
      .param("grid_height", builder.grid(shape.groups())[1]);

  // All passes are one shader. Those that cannot stall get a spare buffer for the indirect dispatch
  // arguments, since a dispatch cannot bind the one that holds its own grid.
  const auto pass = [&](Pass kind) {
    const bool waits = kind == Pass::waiting;
    DispatchBuilder dispatch = tiles;
    dispatch
        .array("indirect_args",
               builder.scratch(waits ? "indirect args" : "spare args", 2 * indirect_args_bytes),
               "atomic<u32>", BindingAccess::write)
        .param("spin_limit", waits ? builder.tuning.scan.spin_limit : 0)
        .param("totals_only", kind == Pass::totals)
        .param("deferred_only", kind == Pass::deferred);
    return dispatch;
  };
  if (!tiles_wait(job, shape)) {
    pass(Pass::totals).launch(shape.groups());
    pass(Pass::all).launch(shape.groups());
    return;
  }

  const Buffer indirect_args = builder.scratch("indirect args", 2 * indirect_args_bytes);
  builder.dispatch("scan/reset")
      .array("nodes", nodes.buffer(), "vec4u", BindingAccess::write)
      .array("indirect_args", indirect_args, "vec4u", BindingAccess::write)
      .param("count", ceil_div(nodes.bytes(), 16))
      .launch_threads(ceil_div(nodes.bytes(), 16));
  pass(Pass::waiting).launch(shape.groups());
  if (nodes.tile_bits() > nodes.radix_bits()) {
    DispatchBuilder fallback = builder.dispatch("scan/look_back_fallback", fallback_threads);
    job.accumulator.apply(fallback, 1, builder.target);
    nodes.apply(fallback);
    fallback.param("tiles", shape.tiles())
        .indirect({indirect_args, indirect_args_bytes})
        .launch(shape.chains());
  }
  pass(Pass::deferred).indirect({indirect_args, 0}).launch(shape.groups());
}

}  // namespace upsweep::plan

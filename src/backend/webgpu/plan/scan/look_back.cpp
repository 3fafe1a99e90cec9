#include "backend/webgpu/plan/scan/look_back.hpp"

#include <algorithm>

#include "core/types.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t fallback_threads = 256;

bool siblings_fit(const ScanJob& job, const TileShape& shape, std::int64_t rows) {
  return rows * shape.sequences() * job.accumulator.acc_bytes() <=
         std::min(job.builder.tuning.scan.sibling_bytes,
                  job.builder.target.limits.workgroup_bytes / 3);
}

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

  std::int64_t levels(std::int64_t bits) const { return ceil_div(tile_bits(), bits); }

  /// The rows of nodes that a tile reads, with that radix. The top level may not be full.
  std::int64_t sibling_rows(std::int64_t bits) const {
    const std::int64_t below = levels(bits) - 1;
    return (below << bits) + round_up(((shape.tiles() - 1) >> (below * bits)) + 1, 4);
  }
  /// The rows that it has room for: at least one whole level.
  std::int64_t held_rows(std::int64_t bits) const {
    return std::max(sibling_rows(bits), std::int64_t{1} << bits);
  }

  /// A radix over 16 saves a level. That is faster only for tiles of columns, and only while each
  /// thread has a few small nodes to poll.
  bool fits(std::int64_t bits) const {
    const bool polls_little = shape.columns > 1 && job.accumulator.acc_words == 1 &&
                              held_rows(bits) * shape.sequences() <= 3 * shape.threads;
    return siblings_fit(job, shape, sibling_rows(bits)) && (bits <= 4 || polls_little);
  }

  /// The widest power of four whose siblings fit.
  std::int64_t radix_bits() const {
    std::int64_t bits = job.builder.tuning.scan.radix_bits / 2 * 2;
    while (bits > 2 && !fits(bits)) bits -= 2;
    return bits;
  }

  /// Rounded up so that shapes share shaders.
  std::int64_t sibling_cells() const {
    const std::int64_t step = (shape.columns > 1 ? 4 * KiB : KiB) / job.accumulator.acc_bytes();
    return round_up(held_rows(radix_bits()) * shape.sequences(), step);
  }

  void apply(DispatchBuilder& dispatch) const {
    dispatch.array("nodes", buffer(), "atomic<u32>", BindingAccess::write)
        .define("radix_bits", radix_bits())
        .param("node_sequences", shape.sequences(), shape.columns == 1)
        .param("chain_nodes", chain_nodes())
        .param("levels", levels(radix_bits()));
  }
};

/// The totals that each thread fetches for shaders/scan/two_pass.wgsl.
std::int64_t sibling_rounds(const TileShape& shape) {
  return ceil_div(shape.tiles() * shape.sequences(), shape.threads);
}

void launch_two_passes(const ScanJob& job, const TileShape& shape, DispatchBuilder& tiles) {
  const std::int64_t bytes = shape.groups() * shape.sequences() * job.accumulator.acc_bytes();
  tiles
      .array("tile_totals", job.builder.scratch("tile totals", bytes), job.accumulator.acc_type(),
             BindingAccess::write)
      .define("sibling_rounds", sibling_rounds(shape))
      .define("sibling_levels", tree_levels(shape.tiles()))
      .param("tiles", shape.tiles());
  for (const bool totals_only : {true, false})
    DispatchBuilder(tiles).param("totals_only", totals_only).launch(shape.groups());
}

}  // namespace

std::int64_t look_back_bytes(const ScanJob& job, const TileShape& shape) {
  return Nodes{job, shape}.bytes();
}

std::int64_t sibling_cells(const ScanJob& job, const TileShape& shape) {
  if (shape.tiles() == 1) return 0;
  return tiles_wait(job, shape) ? Nodes{job, shape}.sibling_cells()
                                : sibling_rounds(shape) * shape.threads;
}

bool tiles_wait(const ScanJob& job, const TileShape& shape) {
  return shape.tiles() > 1 &&
         (!siblings_fit(job, shape, shape.tiles()) ||
          job.size() * bytes_of(job.problem.type) > job.builder.tuning.scan.two_pass_bytes);
}

void launch_with_look_back(const ScanJob& job, const TileShape& shape, DispatchBuilder tiles) {
  const bool waits = tiles_wait(job, shape);
  tiles.define("looks_back", shape.tiles() > 1).define("waits", waits);
  if (shape.tiles() == 1) return tiles.launch(shape.groups());
  if (!waits) return launch_two_passes(job, shape, tiles);

  Builder& builder = job.builder;
  const Nodes nodes{job, shape};
  const auto chains_grid = builder.grid(shape.chains());
  nodes.apply(tiles);
  tiles.define("sibling_levels", nodes.radix_bits() / 2)
      .param("sibling_rows", nodes.sibling_rows(nodes.radix_bits()))
      .param("marks", nodes.words())
      .param("chains_width", chains_grid[0])
      .param("chains_height", chains_grid[1])
      .param("grid_height", builder.grid(shape.groups())[1]);

  // Both passes are one shader. The second cannot stall, and gets a spare buffer for the indirect
  // dispatch arguments, since a dispatch cannot bind the one that holds its own grid.
  const Buffer indirect_args = builder.scratch("indirect args", 2 * indirect_args_bytes);
  const auto pass = [&](bool deferred) {
    DispatchBuilder dispatch = tiles;
    dispatch
        .array("indirect_args",
               deferred ? builder.scratch("spare args", 2 * indirect_args_bytes) : indirect_args,
               "atomic<u32>", BindingAccess::write)
        .param("spin_limit", deferred ? 0 : builder.tuning.scan.spin_limit)
        .param("deferred_only", deferred);
    return dispatch;
  };
  builder.dispatch("scan/reset")
      .array("nodes", nodes.buffer(), "vec4u", BindingAccess::write)
      .array("indirect_args", indirect_args, "vec4u", BindingAccess::write)
      .param("count", ceil_div(nodes.bytes(), 16))
      .launch_threads(ceil_div(nodes.bytes(), 16));
  pass(false).launch(shape.groups());
  if (nodes.levels(nodes.radix_bits()) > 1) {
    DispatchBuilder fallback = builder.dispatch("scan/look_back_fallback", fallback_threads);
    job.accumulator.apply(fallback, 1, builder.target);
    nodes.apply(fallback);
    fallback.param("tiles", shape.tiles())
        .indirect({indirect_args, indirect_args_bytes})
        .launch(shape.chains());
  }
  pass(true).indirect({indirect_args, 0}).launch(shape.groups());
}

}  // namespace upsweep::plan

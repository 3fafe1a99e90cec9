#include "backend/cuda/scan/scan.hpp"

#include "backend/common/variants.hpp"
#include "backend/cuda/common/params.hpp"
#include "backend/cuda/common/tile.hpp"
#include "backend/cuda/planner.hpp"
#include "backend/cuda/rules/names.hpp"

namespace upsweep::cuda {
namespace {

using ops::Role;
using ops::Rule;
using ops::ScanProblem;

struct Scan {
  Layout layout() const { return {problem.outer, problem.length, problem.inner}; }
  /// What one step takes up in shared memory, unless it widens.
  std::int64_t step_bytes() const {
    return bytes_of(problem.output_type) * (problem.rule == Rule::affine ? 2 : 1);
  }

  ScanProblem problem;
  std::int64_t alignment;
  Arguments operands{Role::input, Role::coefficient, Role::initial_state, Role::output,
                     Role::final_state};
};

/// As `ScanOperands` and `ScanStages` in operands.cuh.
struct Stages {
  Stages(const Scan& scan, const Tile& tile) {
    const ScanProblem& p = scan.problem;
    const auto access = [&](DType type) {
      return tile.access(element_name(type), bytes_of(type), scan.alignment);
    };
    const Access in = access(p.type);
    const Access out = access(p.output_type);
    const int flags = (p.reverse ? scan_reverse : 0) + (p.flip_output ? scan_flip_output : 0) +
                      (p.exclusive ? scan_exclusive : 0) + (p.has_state ? scan_has_state : 0);
    operands = fmt::format("ScanOperands<{}, {}, {}>", in.name(), out.name(), flags);
    bytes = (p.rule == Rule::affine ? 2 : 1) * tile.stage_bytes(in) +
            (in == out ? 0 : tile.stage_bytes(out));
  }

  std::string operands;
  std::int64_t bytes;
};

void add_loop_scan(const Scan& scan, Builder& builder) {
  const Tile tile = Tile::for_loop(scan.layout(), builder.tuning.scan, scan.step_bytes(),
                                   builder.multiprocessors);
  const Stages stages(scan, tile);
  const std::string rule = rule_name(scan.problem, Grouping::loop).text();
  builder.launch({"scan/in_order.cuh",
                  fmt::format("scan_in_order<{}, {}, {}>", rule, tile.name(), stages.operands),
                  stages.bytes},
                 tile.blocks_across(), tile.threads(), {scan.operands, tile.extents(1)});
}

std::int64_t tree_items(const Scan& scan, const TileTuning& tuning) {
  const ScanProblem& p = scan.problem;
  // These rules run their plain loop through each chunk, so its size is part of their bits.
  if (is_float(p.type) && p.rule != Rule::sum) return p.type == DType::float64 ? 8 : 16;
  return Tile::items_for(tuning, scan.step_bytes());
}

void add_tree_scan(const Scan& scan, Builder& builder) {
  const ScanProblem& p = scan.problem;
  const TileTuning& tuning = builder.tuning.scan;
  const Tile tile =
      Tile::for_tree(scan.layout(), tuning, bytes_of(p.output_type), tree_items(scan, tuning));
  const Stages stages(scan, tile);
  const RuleName rule = rule_name(p, Grouping::tree);

  const std::int64_t tiles = tile.tiles();
  const std::int64_t radix = std::min<std::int64_t>(tile.chunks, warp_size);
  std::int64_t levels = 0;
  std::int64_t nodes = 0;
  for (std::int64_t span = 1; span < tiles; span *= radix, ++levels) nodes += tiles / span;
  // Each word of a total has a flag as wide as itself.
  const Word epoch =
      levels > 0 ? builder.look_back_epoch(p.sequences() * nodes * 2 * rule.total_bytes) : Word();

  const bool may_resume = p.rule == Rule::affine;
  const Word resume_points = may_resume ? builder.cleared_scratch(16 * p.sequences()) : Word();
  builder.launch(
      {"scan/tree.cuh",
       fmt::format("scan_tree<{}, {}, {}, {}>", rule.text(), tile.name(), stages.operands, levels),
       stages.bytes},
      tile.blocks_across() * tiles, tile.threads(),
      {scan.operands, tile.extents(tiles), Base::nodes, nodes, epoch, resume_points});
  if (may_resume) {
    constexpr std::int64_t threads = 64;
    builder.launch(
        {"scan/tree.cuh", fmt::format("scan_resume<{}, {}>", term_name(p.type), stages.operands)},
        ceil_div(p.sequences(), threads), threads, {scan.operands, tile.extents(1), resume_points});
  }
}

constexpr backend::Variant<ScanProblem, void (*)(const Scan&, Builder&)> scan_table[] = {
    {"tree", "one pass, in which tiles look back through a tree of earlier tiles' totals",
     add_tree_scan, [](const ScanProblem& p) { return !needs_loop(p) && p.length > 0; },
     backend::always},
    {"in_order", "a thread walks through each sequence, as the plain loop does", add_loop_scan,
     [](const ScanProblem& p) { return p.in_order || !is_float(p.type); }, backend::always},
};

}  // namespace

void add_exclusive_sum(Builder& builder, Word values, DType type, std::int64_t count) {
  add_tree_scan({{.type = type, .output_type = type, .length = count, .exclusive = true},
                 16,
                 {values, Word(), Word(), values, Word()}},
                builder);
}

Program plan(const ScanProblem& problem, Builder builder) {
  const auto& variant = backend::choose(scan_table, problem, builder.tuning.variant);
  if (problem.sequences() > 0) variant.method({problem, builder.placement.alignment}, builder);
  return std::move(builder).finish(variant.name, variant.why);
}

std::vector<std::string_view> scan_variants() { return backend::names_in(scan_table); }

}  // namespace upsweep::cuda

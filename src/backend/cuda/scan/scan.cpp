#include "backend/cuda/scan/scan.hpp"

#include "backend/common/variants.hpp"
#include "backend/cuda/common/look_back.hpp"
#include "backend/cuda/common/loop.hpp"
#include "backend/cuda/planner.hpp"
#include "backend/cuda/scan/extrema.hpp"
#include "backend/cuda/scan/operands.hpp"

namespace upsweep::cuda {
namespace {

using ops::Role;
using ops::Rule;
using ops::ScanProblem;

struct Scan {
  Layout layout() const {
    // Single steps lie side by side, whatever the other extents.
    if (problem.length == 1) return {problem.sequences(), 1, 1};
    return {problem.outer, problem.length, problem.inner};
  }
  std::int64_t step_bytes() const { return scan_step_bytes(problem); }
  std::string operands_name() const { return scan_operands_name(problem); }
  std::int64_t inputs() const { return scan_inputs(problem); }
  /// Whether whole slabs in shared memory can take their results in place.
  bool shares_slabs() const {
    return problem.type == problem.output_type && alignment == 16 && !problem.flip_output;
  }
  std::int64_t slab_step_bytes() const {
    return inputs() * bytes_of(problem.type) + (shares_slabs() ? 0 : bytes_of(problem.output_type));
  }

  ScanProblem problem;
  Builder& builder;
  std::int64_t alignment;
  Arguments operands = scan_operands(problem);
  Condition condition{};
};

void add_loop_scan(const Scan& scan) {
  Builder& builder = scan.builder;
  const Tile tile = Tile::for_loop(scan.layout(), builder.tuning.scan, scan.step_bytes(),
                                   builder.multiprocessors);
  const ScanStages stages(scan.problem, tile, [&](std::string element, std::int64_t bytes) {
    return tile.by_rows(std::move(element), bytes, scan.alignment);
  });
  const std::string rule = rule_name(scan.problem, Grouping::loop).text();
  builder.launch(
      {"scan/in_order.cuh", fmt::format("scan_in_order<{}, {}>", rule, stages.names), stages.bytes},
      tile.blocks_across(), tile.threads(), {scan.operands, tile.extents(1)});
}

void add_slab_scan(const Scan& scan) {
  Builder& builder = scan.builder;
  const ScanProblem& p = scan.problem;
  const Layout layout = scan.layout();
  const std::int64_t group =
      slab_group(layout, scan.slab_step_bytes(), builder.tuning.scan, builder.multiprocessors);
  const auto room = [&](DType type) {
    return round_up(group * layout.length * layout.inner * bytes_of(type), 16) + 16;
  };
  const std::int64_t output_start = scan.shares_slabs() ? 0 : scan.inputs() * room(p.type);
  const std::int64_t bytes =
      std::max(scan.inputs() * room(p.type), output_start + room(p.output_type));
  const std::string name =
      fmt::format("scan_slabs<{}, {}>", rule_name(p, Grouping::loop).text(), scan.operands_name());
  builder.launch({"scan/in_order.cuh", name, round_up(bytes, 2 * KiB)},
                 ceil_div(layout.outer, group), loop_threads,
                 {scan.operands, scan.layout().extents(), group, room(p.type), output_start});
}

void add_column_scan(const Scan& scan) {
  const ScanProblem& p = scan.problem;
  const ThreadColumns columns(scan.layout(), bytes_of(p.output_type), scan.builder);
  const std::string name =
      fmt::format("scan_columns<{}, {}, {}, {}>", rule_name(p, Grouping::loop).text(),
                  scan.operands_name(), columns.size, columns.groups);
  scan.builder.launch({"scan/in_order.cuh", name}, columns.blocks, loop_threads,
                      {scan.operands, scan.layout().extents()});
}

/// A tile that waits for others holds up its multiprocessor less where more tiles fit on one.
TileTuning tree_tuning(const ScanProblem& p, TileTuning tuning) {
  if (ops::traits_of(p.rule).gives_positions())
    tuning.column_threads = std::min(tuning.column_threads, tuning.threads);
  const bool needs_few_registers = p.rule == Rule::log_sum_exp || p.constant_coefficient;
  if (needs_few_registers && p.inner > 1 && p.type != DType::float64)
    tuning.resident_threads += tuning.resident_threads / 2;
  return tuning;
}

/// How many tiles further on each tile prefetches, or 0.
std::int64_t tiles_to_prefetch(const Scan& scan, const Tile& tile, const TileTuning& tuning) {
  const ScanProblem& p = scan.problem;
  const std::int64_t step_bytes = scan.inputs() * bytes_of(p.type);
  if (tile.tiles() > 1)
    return tuning.prefetch_bytes / (p.sequences() * tile.items * tile.chunks * step_bytes);
  // Strips of columns are not consecutive in memory, and a small input may be in the cache already.
  if (tile.columns != p.inner || p.size() * bytes_of(p.type) <= 2 * tuning.small_bytes) return 0;
  return tuning.slab_prefetch_bytes / (tile.slabs * p.length * p.inner * step_bytes);
}

void add_tree_scan(const Scan& scan) {
  Builder& builder = scan.builder;
  const ScanProblem& p = scan.problem;
  const TileTuning tuning = tree_tuning(p, builder.tuning.scan);
  const Tile tile = Tile::for_tree(scan.layout(), tuning, bytes_of(p.output_type),
                                   scan_items(p, scan.layout(), tuning));
  const ScanStages stages(p, tile, [&](std::string element, std::int64_t bytes) {
    return tile.access(std::move(element), bytes, scan.alignment, tuning);
  });
  const RuleName rule = rule_name(p, Grouping::tree);

  const std::int64_t tiles = tile.tiles();
  const LookBack look_back(tile, rule.total_bytes);
  const std::int64_t blocks = tile.blocks_across() * tiles;
  const std::int64_t sequence_bytes = tile.items * tile.chunks * scan.inputs() * bytes_of(p.type);
  // A lead pays where several warps of each block would wait for the tiles just before it. It is
  // not safe with a state: the last block may overwrite that before another's second block has read
  // it.
  const bool leads = tiles > 1 && tile.columns > 1 && p.sequences() <= tuning.lead_sequences &&
                     !p.has_state && !is_small(tile.layout, tuning, bytes_of(p.type));
  const std::int64_t lead =
      leads ? std::min(ceil_div(tuning.lead_bytes, tile.slabs * tile.columns * sequence_bytes),
                       blocks)
            : 0;
  const std::int64_t tiles_ahead = leads ? 0 : tiles_to_prefetch(scan, tile, tuning);

  const bool may_resume = p.rule == Rule::affine && tiles > 1;
  const Word resume_points = may_resume ? builder.cleared_scratch(16 * p.sequences()) : Word();
  builder.launch({"scan/tree.cuh",
                  fmt::format("scan_tree<{}, {}, {}>", rule.text(), stages.names, look_back.levels),
                  stages.bytes},
                 blocks * (leads ? 2 : 1), tile.threads(),
                 {scan.operands, tile.extents(tiles), look_back.reserve(builder), tiles_ahead, lead,
                  resume_points, scan.condition.arguments()});
  if (may_resume) {
    constexpr std::int64_t threads = 64;
    builder.launch({"scan/tree.cuh",
                    fmt::format("scan_resume<{}, {}>", term_name(p.type), scan.operands_name())},
                   ceil_div(p.sequences(), threads), threads,
                   {scan.operands, tile.extents(1), resume_points});
  }
}

bool may_loop(const Scan& scan) { return scan.problem.in_order || !ops::rounds(scan.problem); }

constexpr backend::Variant<Scan, void (*)(const Scan&)> scan_table[] = {
    {"slabs", "a block holds short sequences whole, and a thread walks through each", add_slab_scan,
     [](const Scan& s) {
       return may_loop(s) && fits_slabs(s.layout(), s.step_bytes(), s.builder.tuning.scan);
     },
     [](const Scan& s) { return suits_slabs(s.layout(), bytes_of(s.problem.type)); }},
    {"columns", "there are many columns, and a thread walks down a few of them", add_column_scan,
     may_loop,
     [](const Scan& s) {
       return suits_columns(s.layout(), bytes_of(s.problem.output_type), s.builder.multiprocessors);
     }},
    {"tree", "one pass, in which tiles look back through a tree of earlier tiles' totals",
     add_tree_scan, [](const Scan& s) { return !needs_loop(s.problem) && s.problem.length > 0; },
     backend::always},
    {"in_order", "a block copies its sequences tile by tile, and a thread walks through each",
     add_loop_scan, may_loop, backend::always},
};

}  // namespace

void add_exclusive_sum(Builder& builder, Word values, DType type, std::int64_t count,
                       const Condition& condition) {
  const ScanProblem problem{.type = type, .output_type = type, .length = count, .exclusive = true};
  add_tree_scan({problem, builder, 16, scan_operands(problem, values, values), condition});
}

Program plan_flip(const ScanProblem& problem, Builder builder) {
  const std::int64_t row_bytes = problem.inner * bytes_of(problem.output_type);
  const std::int64_t size = vector_size(1, builder.placement.alignment, row_bytes);
  const Layout layout{problem.outer, problem.length, row_bytes / size};
  builder.launch_strided({"scan/flip.cuh", fmt::format("flip_rows<{}>", word_name(size))},
                         layout.outer * (layout.length / 2) * layout.inner, 1,
                         {Role::output, layout.extents()});
  return std::move(builder).finish("flip", "the rows of a scan in place are reversed afterwards");
}

Program plan(const ScanProblem& problem, Builder builder) {
  if (problem.with_positions) return plan_extrema(problem, std::move(builder));
  const Scan scan{problem, builder, builder.placement.alignment};
  const auto& variant = backend::choose(scan_table, scan, builder.tuning.variant);
  if (problem.sequences() > 0) variant.method(scan);
  return std::move(builder).finish(variant.name, variant.why);
}

std::vector<std::string_view> scan_variants() { return backend::names_in(scan_table); }

}  // namespace upsweep::cuda

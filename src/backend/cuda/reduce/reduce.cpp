#include "backend/common/variants.hpp"
#include "backend/cuda/common/params.hpp"
#include "backend/cuda/common/tile.hpp"
#include "backend/cuda/planner.hpp"
#include "backend/cuda/rules/names.hpp"

namespace upsweep::cuda {
namespace {

using ops::ReduceProblem;
using ops::Role;

/// Results are clamped to their type, so a bool is not just a byte here.
std::string result_name(const ReduceProblem& p) {
  return p.output_type == DType::boolean ? "bool" : element_name(p.output_type);
}

/// Each run of reduced axes, the innermost first, as what is left once those before it are reduced.
std::vector<Layout> reduced_runs(const ReduceProblem& p) {
  std::vector<Layout> runs;
  std::int64_t inner = 1;
  for (std::size_t axis = p.extents.rank(); axis-- > 0;) {
    if (p.reduced(axis)) {
      runs.push_back({extent_product(p.extents, 0, axis), p.extents[axis], inner});
    } else {
      inner *= p.extents[axis];
    }
  }
  return runs;
}

void add_tree_passes(const ReduceProblem& p, Builder& builder) {
  const RuleName rule = rule_name(p, Grouping::tree);
  const TileTuning& tuning = builder.tuning.reduce;
  const std::vector<Layout> runs = reduced_runs(p);
  Word from = Role::input;
  bool is_first = true;
  for (const Layout& run : runs) {
    Layout layout = run;
    do {
      const std::int64_t bytes = is_first ? bytes_of(p.type) : rule.total_bytes;
      const Tile tile = Tile::for_tree(layout, tuning, bytes, Tile::items_for(tuning, bytes));
      const Access input =
          is_first ? tile.access(element_name(p.type), bytes, builder.placement.alignment)
                   : tile.access(rule.type + "::Total", bytes, 16);
      layout.length = tile.tiles();
      const bool is_last = layout.length == 1 && &run == &runs.back();
      const Word to =
          is_last ? Word(Role::output)
                  : builder.scratch(layout.outer * layout.length * layout.inner * rule.total_bytes);
      const std::string name =
          fmt::format("reduce_tree<{}, {}, {}, {}>",
                      is_first ? rule.text() : fmt::format("OfTotals<{}>", rule.type), tile.name(),
                      input.name(), is_last ? result_name(p) : "Unfinished");
      builder.launch({"reduce/tree.cuh", name, tile.stage_bytes(input)},
                     tile.blocks_across() * tile.tiles(), tile.threads(),
                     {from, to, tile.extents(tile.tiles()), p.length});
      from = to;
      is_first = false;
    } while (layout.length > 1);
  }
}

void add_loop_reduction(const ReduceProblem& p, Builder& builder) {
  const std::int64_t bytes = bytes_of(p.type);
  const Tile tile =
      Tile::for_loop(reduced_runs(p)[0], builder.tuning.reduce, bytes, builder.multiprocessors);
  const Access input = tile.access(element_name(p.type), bytes, builder.placement.alignment);
  const std::string name =
      fmt::format("reduce_in_order<{}, {}, {}, {}>", rule_name(p, Grouping::loop).text(),
                  tile.name(), input.name(), result_name(p));
  builder.launch({"reduce/in_order.cuh", name, tile.stage_bytes(input)}, tile.blocks_across(),
                 tile.threads(), {Role::input, Role::output, tile.extents(1)});
}

/// As `StridedAxes` in params.hpp.
Arguments strided_axes(const ReduceProblem& p, bool reduced) {
  Arguments extents;
  Arguments strides;
  for (std::size_t axis = 0; axis < p.extents.rank(); ++axis) {
    if (p.reduced(axis) != reduced) continue;
    extents.add(p.extents[axis]);
    strides.add(extent_product(p.extents, axis + 1, p.extents.rank()));
  }
  const std::int64_t rank = std::ssize(extents.words);
  extents.words.resize(max_rank / 2);
  strides.words.resize(max_rank / 2);
  return {reduced ? p.length : p.sequences, rank, extents, strides};
}

void add_strided_reduction(const ReduceProblem& p, Builder& builder) {
  constexpr std::int64_t threads = 128;
  const std::string name =
      fmt::format("reduce_strided<{}, {}, {}>", rule_name(p, Grouping::loop).text(),
                  element_name(p.type), result_name(p));
  builder.launch({"reduce/in_order.cuh", name}, ceil_div(p.sequences, threads), threads,
                 {Role::input, Role::output, strided_axes(p, false), strided_axes(p, true)});
}

/// LogSumExp, and L2 in the default order, have only error bounds, which their trees keep.
bool folds_in_order(const ReduceProblem& p) {
  const ops::RuleTraits& traits = ops::traits_of(p.rule);
  return needs_loop(p) && traits.combine != ops::Combine::log_add_exp &&
         (p.serial || traits.finish != ops::Finish::square_root);
}

constexpr backend::Variant<ReduceProblem, void (*)(const ReduceProblem&, Builder&)> reduce_table[] =
    {
        {"tree", "each pass totals tiles by a pairwise tree", add_tree_passes,
         [](const ReduceProblem& p) { return !folds_in_order(p); }, backend::always},
        {"in_order", "a thread walks through each sequence, as the plain loop does",
         add_loop_reduction,
         [](const ReduceProblem& p) { return folds_in_order(p) && reduced_runs(p).size() == 1; },
         backend::always},
        {"strided", "a thread walks through each sequence's several runs of axes",
         add_strided_reduction, folds_in_order, backend::always},
};

}  // namespace

Program plan(const ReduceProblem& problem, Builder builder) {
  const auto& variant = backend::choose(reduce_table, problem, builder.tuning.variant);
  if (problem.sequences > 0) variant.method(problem, builder);
  return std::move(builder).finish(variant.name, variant.why);
}

std::vector<std::string_view> reduce_variants() { return backend::names_in(reduce_table); }

}  // namespace upsweep::cuda
